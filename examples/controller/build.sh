#!/bin/sh
# Builds the example into the file named, by default controller.elf, on facehil's stand-in kernel.
# Further arguments go to the compiler: -DSLOW_JOB, -DLONG_CRITICAL_SECTION, -DPRIORITY_INVERSION or -DSTACK_OVERFLOW.
here=$(dirname "$0")
python=${PYTHON:-python}
kernel=$("$python" -c 'from facehil.util.paths import FIRMWARE_DIR; print(FIRMWARE_DIR / "standin")') || exit
image=${1:-controller.elf}
[ $# -gt 0 ] && shift
exec "$python" -m ziglang cc -target thumb-freestanding-eabi -mcpu=cortex_m4 -O2 -g -nostdlib -Xclang -meabi -Xclang gnu \
	-I "$kernel" -I "$kernel/include" -Wl,-e,reset_handler -T "$kernel/link.ld" "$@" \
	"$here/main.c" "$here/startup.c" "$kernel/scheduler.c" "$kernel/queues.c" "$kernel/string.c" \
	"$kernel/boards/nucleo_f401re.c" -o "$image"
