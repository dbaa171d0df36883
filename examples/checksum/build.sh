#!/bin/sh
# Builds the example into the file named, by default checksum.elf, with the compiler that comes with facehil.
here=$(dirname "$0")
exec "${PYTHON:-python}" -m ziglang cc -target thumb-freestanding-eabi -mcpu=cortex_m4 -O2 -g -nostdlib \
	-Wl,-e,reset -T "$here/link.ld" "$here/main.c" -o "${1:-checksum.elf}"
