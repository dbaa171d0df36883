#!/bin/sh
# Writes digits.elf and digits.npz into the folder named, by default build. It needs emlearn and scikit-learn.
set -e
here=$(dirname "$0") out=${1:-build} python=${PYTHON:-python}
mkdir -p "$out"
"$python" "$here/train.py" "$out"
emlearn=$("$python" -c 'import emlearn; print(emlearn.includedir)')
cc() { "$python" -m ziglang cc -mcpu=cortex_m4+vfp4d16sp -O2 -g "$@"; }
# Of musl, only the headers are used. -fno-inline keeps each layer a call, so that it has cycles of its own.
cc -target thumb-linux-musleabihf -fno-inline -fno-pic -fno-stack-protector -ffunction-sections \
	-I "$emlearn" -I "$out" -c "$here/main.c" -o "$out/main.o"
cc -target thumb-freestanding-eabihf -Wl,-e,reset -T "$here/link.ld" "$out/main.o" -o "$out/digits.elf"
