/* Goes through the exception model, and prints what it sees: a line for each scene. */
#include "twin.h"

#define ISER WORD(0xE000E100)
#define ICER WORD(0xE000E180)
#define ISPR WORD(0xE000E200)
#define ICPR WORD(0xE000E280)
#define IABR WORD(0xE000E300)
#define ICSR WORD(0xE000ED04)
#define AIRCR WORD(0xE000ED0C)
#define SCR WORD(0xE000ED10)
#define CCR WORD(0xE000ED14)
#define SHCSR WORD(0xE000ED24)
#define MMFAR WORD(0xE000ED34)
#define BFAR WORD(0xE000ED38)
#define MPU_CTRL WORD(0xE000ED94)
#define MPU_RBAR WORD(0xE000ED9C)
#define MPU_RASR WORD(0xE000EDA0)
#define DEMCR WORD(0xE000EDFC)
#define STIR WORD(0xE000EF00)
#define FPCAR WORD(0xE000EF38)
#define FPDSCR WORD(0xE000EF3C)
#define PRIORITY(number) (*(volatile uint8_t *)((number) < 16 ? 0xE000ED14 + (number) : 0xE000E3F0 + (number)))
#define ASM(...) __asm__ volatile(__VA_ARGS__)
#define GET(name) ({ uint32_t value_; ASM("mrs %0, " #name : "=r"(value_)); value_; })
#define SET(name, value) ({ ASM("msr " #name ", %0\n isb" : : "r"(value) : "memory"); })
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

#define NOTHING 0x70000000
#define ARENA 0x20020000 /* for the MPU's regions */
#define PROCESS_STACK 0x20030000

enum { R0, R1, R2, R3, R12, LR, PC, XPSR };

static uint32_t seed;
static void (*handler)(uint32_t *frame, uint32_t way);
static uint32_t seen[256], seen_count, nested;
uint32_t resume_sp, changed_way;

static uint32_t draw(uint32_t below)
{
	seed = seed * 1664525 + 1013904223;
	return (seed >> 8) % below;
}

static void see(uint32_t value)
{
	if (seen_count < COUNT(seen)) {
		seen[seen_count++] = value;
	}
}

uint32_t dispatch(uint32_t *frame, uint32_t way)
{
	changed_way = 0;
	handler(frame, way);
	way = changed_way ?: way;
	changed_way = 0;
	return way;
}

__attribute__((naked)) void on_exception(void)
{
	ASM("tst lr, #4\n ite eq\n moveq r0, sp\n mrsne r0, psp\n mov r1, lr\n bl dispatch\n bx r0");
}

/* Runs `code`, and comes back even if it faults. */
__attribute__((naked)) static void attempt(void (*code)(uint32_t), uint32_t argument)
{
	ASM("push {r3-r11, lr}\n ldr r2, =resume_sp\n str sp, [r2]\n mov r2, r0\n mov r0, r1\n blx r2\n"
	    "resume: ldr r2, =resume_sp\n ldr sp, [r2]\n pop {r3-r11, pc}");
}

static void see_fault(uint32_t *frame, uint32_t way)
{
	uint32_t status = CFSR;
	see(GET(ipsr)), see(way), see(status), see(HFSR), see(SHCSR);
	see(status & 0x80 ? MMFAR : status & 0x8000 ? BFAR : 0);
	if (status & 0x1818) {
		see((uint32_t)frame);
	} else {
		see(frame[PC]), see(frame[XPSR] & 0x0700FFFF);
	}
	CFSR = status, HFSR = HFSR;
}

static void abandon(uint32_t *frame, uint32_t way)
{
	extern char resume[];
	see_fault(frame, way);
	MPU_CTRL = 0, SHCSR &= ~0xF000, CCR |= 1;
	SET(control, 0);
	frame = (uint32_t *)PROCESS_STACK + 64;
	frame[PC] = (uint32_t)resume & ~1, frame[XPSR] = 1 << 24;
	SET(psp, frame);
	SHCSR &= ~0xF8B | (GET(ipsr) == 4 ? 1 : GET(ipsr) == 5 ? 2 : GET(ipsr) == 6 ? 8 : GET(ipsr) == 11 ? 0x80 : 0x100);
	changed_way = 0xFFFFFFFD;
}

__attribute__((naked)) static void back_to_the_main_stack(void)
{
	ASM("mov r0, sp\n movs r1, #0\n msr control, r1\n isb\n mov sp, r0\n bx lr");
}

static void end_scene(const char *name)
{
	handler = abandon;
	SCR = 0, CCR = 0x200, MPU_CTRL = 0, ICER = ~0u, ICPR = ~0u, ICSR = 0x0A000000, AIRCR = 0x05FA0000, SHCSR = 0;
	CPACR = 0xF << 20, FPCCR = 0xC0000000, FPDSCR = 0, DEMCR = 0;
	for (int number = 4; number < 24; number++) {
		PRIORITY(number) = 0;
	}
	SET(primask, 0), SET(faultmask, 0), SET(basepri, 0);
	back_to_the_main_stack();
	say(name), say(":");
	for (uint32_t number = 0; number < seen_count; number++) {
		char digits[10] = " ";
		for (int digit = 0; digit < 8; digit++) {
			digits[8 - digit] = "0123456789abcdef"[seen[number] >> 4 * digit & 15];
		}
		say(digits);
	}
	say("\n");
	seen_count = 0;
}

#define NAKED(name, code) __attribute__((naked)) static void name(uint32_t argument) { ASM(code "\n bx lr"); }
#define ON_STACK_R0 "msr psp, r0\n movs r1, #2\n msr control, r1\n isb\n"
#define UNPRIVILEGED "movs r1, #1\n msr control, r1\n isb\n"

NAKED(undefined, "udf 1")
NAKED(undefined_in_it, "cmp r0, r0\n itte eq\n nopeq\n udfeq 1\n nopne")
NAKED(jump, "bx r0")
NAKED(pop_pc, "push {r0}\n pop {pc}")
NAKED(breakpoint, "bkpt 1")
NAKED(coprocessor, "mcr p3, 0, r0, c0, c0")
NAKED(fpu_off, "ldr r1, =0xE000ED88\n str r0, [r1]\n dsb\n isb\n vadd.f32 s0, s0, s0")
NAKED(fpscr_off, "ldr r1, =0xE000ED88\n str r0, [r1]\n dsb\n isb\n vmrs r0, fpscr")
NAKED(fpu_unprivileged, "ldr r1, =0xE000ED88\n str r0, [r1]\n" UNPRIVILEGED "vadd.f32 s0, s0, s0")
NAKED(load, "ldr r1, [r0]")
NAKED(store, "str r1, [r0]")
NAKED(load_in_it, "cmp r0, r0\n itet eq\n nopeq\n ldrne r1, [r0]\n ldreq r1, [r0]")
NAKED(load_half, "ldrsh r1, [r0, #-2]!")
NAKED(store_half, "movs r1, #1\n strh.w r1, [r0, r1, lsl #1]")
NAKED(load_offset, "ldr r1, [r0, #3]")
NAKED(load_after, "ldr r1, [r0], #3")
NAKED(load_byte, "ldrb r1, [r0]")
NAKED(load_two, "ldrd r2, r3, [r0]")
NAKED(store_many, "stm r0, {r1, r2}")
NAKED(load_float, "vldr s0, [r0]")
NAKED(load_translated, "ldrt r1, [r0]")
NAKED(divide, "movs r1, #7\n udiv r1, r1, r0")
NAKED(divide_signed, "cmp r0, r0\n ite ne\n sdivne r1, r1, r0\n sdiveq r1, r1, r0")
NAKED(load_unprivileged, UNPRIVILEGED "ldr r1, [r0]\n svc 0")
NAKED(store_unprivileged, UNPRIVILEGED "str r1, [r0]\n svc 0")
NAKED(jump_unprivileged, UNPRIVILEGED "blx r0\n svc 0")
NAKED(masked_svc, "cpsid i\n svc 0")
NAKED(svc_under_basepri, "msr basepri, r0\n svc 0")
NAKED(masked_fault, "cpsid i\n udf 0")
NAKED(svc_on_stack, ON_STACK_R0 "svc 0")
NAKED(push_on_stack, ON_STACK_R0 "push {r0}")

static void return_by(uint32_t *frame, uint32_t way)
{
	handler = abandon, changed_way = frame[R0];
}

static void return_with_ipsr(uint32_t *frame, uint32_t way)
{
	handler = abandon, frame[XPSR] |= frame[R0];
}

static void return_without_thumb(uint32_t *frame, uint32_t way)
{
	handler = abandon, frame[XPSR] &= ~(1 << 24), frame[PC] &= ~2;
}

static void return_from_stack(uint32_t *frame, uint32_t way)
{
	handler = abandon, changed_way = 0xFFFFFFFD;
	SET(psp, frame[R0]);
}

static void fault_in_handler(uint32_t *frame, uint32_t way)
{
	handler = abandon;
	undefined(0);
}

NAKED(call, "svc 0\n nop")

static const struct {
	const char *name;
	void (*code)(uint32_t);
	uint32_t argument, ccr;
	void (*handler)(uint32_t *, uint32_t);
} faults[] = {
	{"undefined", undefined}, {"undefined in IT", undefined_in_it},
	{"even jump", jump, 0x100}, {"null jump", jump, 0}, {"even pop", pop_pc, 0x100},
	{"jump to nothing", jump, NOTHING + 1}, {"jump to a peripheral", jump, 0x40004001},
	{"jump to the system", jump, 0xE000E001}, {"exception return in a thread", jump, 0xFFFFFFF9},
	{"jump to erased flash", jump, 0xFFFFFFFF},
	{"breakpoint", breakpoint}, {"coprocessor", coprocessor},
	{"FPU off", fpu_off}, {"FPSCR with the FPU off", fpscr_off}, {"FPU for the privileged", fpu_unprivileged, 5 << 20},
	{"load of nothing", load, NOTHING + 8}, {"store to nothing", store, NOTHING + 4},
	{"load of nothing in IT", load_in_it, NOTHING}, {"pair of nothing", load_two, NOTHING},
	{"float of nothing", load_float, NOTHING},
	{"unaligned pair", load_two, ARENA + 2}, {"unaligned STM", store_many, ARENA + 1},
	{"unaligned VLDR", load_float, ARENA + 2}, {"unaligned load", load, ARENA + 1},
	{"trapped load", load, ARENA + 2, 8}, {"trapped store", store, ARENA + 1, 8},
	{"trapped half", load_half, ARENA + 3, 8}, {"aligned half", load_half, ARENA + 4, 8},
	{"trapped indexed half", store_half, ARENA + 1, 8}, {"aligned indexed half", store_half, ARENA + 2, 8},
	{"trapped offset", load_offset, ARENA, 8}, {"aligned offset", load_offset, ARENA + 1, 8},
	{"aligned post-index", load_after, ARENA, 8}, {"byte", load_byte, ARENA + 1, 8},
	{"trapped in IT", load_in_it, ARENA + 1, 8},
	{"division by zero", divide}, {"trapped division", divide, 0, 0x10}, {"good division", divide, 2, 0x10},
	{"trapped division in IT", divide_signed, 0, 0x10},
	{"unprivileged load of the SCB", load_unprivileged, 0xE000ED04},
	{"unprivileged store to the NVIC", store_unprivileged, 0xE000E100},
	{"unprivileged STIR", store_unprivileged, 0xE000EF00}, {"allowed STIR", store_unprivileged, 0xE000EF00, 2},
	{"LDRT of the SCB", load_translated, 0xE000ED04},
	{"masked SVC", masked_svc}, {"SVC above BASEPRI", svc_under_basepri, 0x20}, {"masked fault", masked_fault},
	{"frame on nothing", svc_on_stack, NOTHING + 0x100}, {"push on nothing", push_on_stack, NOTHING + 0x104},
	{"return to no handler", call, 0xFFFFFFF1, 0, return_by}, {"reserved return", call, 0xFFFFFFF5, 0, return_by},
	{"return with an IPSR", call, 17, 0, return_with_ipsr}, {"return without T", call, 0, 0, return_without_thumb},
	{"return from nothing", call, NOTHING, 0, return_from_stack}, {"fault in a handler", call, 0, 0, fault_in_handler},
};

static void try_faults(void)
{
	for (int enabled = 0; enabled < 2; enabled++) {
		for (unsigned number = 0; number < COUNT(faults); number++) {
			SHCSR = enabled * 0x70000, CCR = 0x200 | faults[number].ccr;
			handler = faults[number].handler ?: abandon;
			SYNC();
			attempt(faults[number].code, faults[number].argument);
			say(enabled ? "enabled, " : "");
			end_scene(faults[number].name);
		}
	}
}

static void set_region(uint32_t number, uint32_t origin, uint32_t size_bits, uint32_t attributes)
{
	MPU_RBAR = origin | 0x10 | number;
	MPU_RASR = attributes | (size_bits - 1) << 1 | 1;
}

static void try_random_regions(void)
{
	static void (*const accesses[])(uint32_t) = {load, store, load_unprivileged, store_unprivileged, load_translated};
	static const uint8_t permissions[] = {0, 1, 2, 3, 3, 5, 6};
	set_region(0, 0, 22, 6 << 24);
	set_region(1, 0x20000000, 16, 3 << 24);
	for (int number = 2; number < 8; number++) {
		uint32_t bits = 5 + draw(8), disabled = bits >= 8 && draw(2) ? draw(256) : 0;
		set_region(number, ARENA + (draw(0x1000) >> bits << bits), bits,
			   draw(2) << 28 | permissions[draw(7)] << 24 | disabled << 8);
	}
	see(MPU_RBAR), see(MPU_RASR);
	uint32_t control = 1 | draw(2) << 2;
	for (int turn = 0; turn < 16; turn++) {
		SHCSR = 0x70000, MPU_CTRL = control;
		SYNC();
		attempt(accesses[draw(5)], ARENA + 4 * draw(0x400));
		back_to_the_main_stack();
	}
	end_scene("random regions");
}

static void peek_in_the_hard_fault(uint32_t *frame, uint32_t way)
{
	see(WORD(ARENA));
	abandon(frame, way);
}

static void try_the_mpu(void)
{
	for (int number = 0; number < 8; number++) {
		MPU_RBAR = 0x10 | number, MPU_RASR = 0;
	}
	WORD(ARENA) = 0x47704770; /* bx lr */
	set_region(0, ARENA, 5, 1 << 28 | 3 << 24), MPU_CTRL = 5, SHCSR = 0x10000;
	SYNC();
	attempt(jump, ARENA + 1), end_scene("never execute");
	set_region(0, ARENA, 5, 0), MPU_CTRL = 5, SHCSR = 0x10000;
	SYNC();
	attempt(svc_on_stack, ARENA + 48), end_scene("frame on a guard");
	MPU_CTRL = 5, SHCSR = 0x10000, handler = return_from_stack;
	attempt(call, ARENA + 16), end_scene("return from a guard");
	MPU_CTRL = 5, handler = peek_in_the_hard_fault;
	SYNC();
	attempt(load, ARENA), end_scene("hard fault without the MPU");
	set_region(0, 0, 22, 6 << 24), set_region(1, 0x20000000, 16, 3 << 24), MPU_CTRL = 5;
	SYNC();
	attempt(jump_unprivileged, ARENA + 1), end_scene("unprivileged jump to the background");
	for (int round = 0; round < 20; round++) {
		try_random_regions();
	}
}

static void see_state(void)
{
	see(GET(ipsr) | GET(primask) << 12 | GET(faultmask) << 13 | GET(basepri) << 16 | IABR << 24);
	uint32_t is_masked = GET(basepri) | GET(faultmask); /* which QEMU leaves out of VECTPENDING */
	see(ICSR & ~(is_masked ? 0x1FF800 : 0x800)), see(SHCSR | ISPR << 24);
}

static void stir(void)
{
	uint32_t interrupt = draw(6);
	switch (draw(14)) {
	case 0: ISPR = draw(64); break;
	case 1: ISPR = 1 << interrupt; break;
	case 2: STIR = interrupt; break;
	case 3: ICPR = 1 << interrupt; break;
	case 4: ICSR = draw(2) ? 1 << 28 : 1 << 26; break;
	case 5: ICSR = draw(4) ? 1 << (25 + 2 * draw(2)) : 1u << 31; break;
	case 6: SET(basepri, draw(3) ? draw(16) << 4 : 0); break;
	case 7: SET(basepri_max, draw(16) << 4); break;
	case 8: SET(primask, !draw(3)); break;
	case 9: SET(faultmask, GET(ipsr) != 2 && !draw(3)); break;
	case 10: ICER = 1 << interrupt; break;
	case 11: ISER = draw(64); break;
	case 12: interrupt += 14 + draw(3), PRIORITY(interrupt) = draw(16) << 4; break;
	default: ISPR = draw(64); break;
	}
	SYNC();
	see_state();
}

static void stir_in_a_handler(uint32_t *frame, uint32_t way)
{
	see(way), see(frame[XPSR] & 0x1FF), see(ICSR & 1 << 11), see_state();
	while (nested && draw(3)) {
		nested--, stir();
	}
}

static void try_random_priorities(void)
{
	handler = stir_in_a_handler, nested = 12;
	AIRCR = 0x05FA0000 | draw(8) << 8, ISER = 63;
	for (int number = 14; number < 22; number++) {
		PRIORITY(number) = draw(16) << 4;
	}
	for (int turn = 0; turn < 10; turn++) {
		stir();
	}
	end_scene("random priorities");
}

static void clobber(uint32_t *frame, uint32_t way)
{
	see(way), see((uint32_t)frame & 7), see(frame[XPSR]), see(GET(control));
	ASM("msr apsr_nzcvqg, %0" : : "r"(~frame[XPSR]) : "cc");
}

static void see_fp(uint32_t *frame, uint32_t way)
{
	see(way), see(GET(control)), see(FPCCR), see(FPCCR & 1 ? FPCAR - (uint32_t)frame : 0);
}

static void use_fp(uint32_t *frame, uint32_t way)
{
	uint32_t fpscr;
	see_fp(frame, way);
	ASM("vmov.f32 s0, #2.0\n vmov.f32 s15, #3.0\n vmrs %0, fpscr\n vmsr fpscr, %1" : "=&r"(fpscr) : "r"(0x51800004) : "memory");
	see(fpscr & 0x07C00000), see(FPCCR & 1), see(GET(control));
	if (!(way & 0x10)) {
		see(frame[8]), see(frame[23]), see(frame[24]);
	}
}

static void nest_fp(uint32_t *frame, uint32_t way)
{
	see_fp(frame, way);
	handler = use_fp, PRIORITY(16) = 0, ISER = 1, ISPR = 1;
	SYNC();
	see_fp(frame, way);
}

static void try_state(void)
{
	static void (*const fp_handlers[])(uint32_t *, uint32_t) = {see_fp, use_fp, nest_fp};
	uint32_t a, b, c;
	for (int turn = 0; turn < 16; turn++) {
		handler = clobber, CCR = turn & 2 ? 0x200 : 0;
		SET(psp, PROCESS_STACK + 4 * (turn & 1));
		ASM("msr control, %3\n isb\n msr apsr_nzcvqg, %4\n ite mi\n svcmi 0\n svcpl 0\n mrs %0, apsr\n mov %1, sp\n mrs %2, control\n"
		    "msr control, %5\n isb"
		    : "=&r"(a), "=&r"(b), "=&r"(c) : "r"(turn & 4 ? 2 : 0), "r"(draw(1 << 16) << 16), "r"(0) : "cc", "memory");
		see(a), see(b & 7), see(c), end_scene("flags and alignment");
	}
	for (int turn = 0; turn < 12; turn++) {
		handler = fp_handlers[turn % 3], FPCCR = turn & 1 ? 0xC0000000 : 0x80000000, PRIORITY(11) = 0x80;
		FPDSCR = turn < 6 ? 0 : 0x02400000;
		ASM("vmov s0, %3\n vmov s15, %3\n vmrs %2, fpscr\n vmsr fpscr, %4\n svc 0\n vmov %0, s15\n vmrs %1, fpscr"
		    : "=&r"(a), "=&r"(b), "=&r"(c) : "r"(0x12345678), "r"(0xA0C00011) : "memory");
		see(a), see(b), see(c & 0x07C00000), see(GET(control)), see(FPCCR & 1), end_scene("floating point");
	}
	handler = use_fp;
	ASM("svc 0\n mrs %1, control\n vmrs %0, fpscr" : "=r"(a), "=r"(b) : : "memory");
	see(a & 0x07C00000), see(b), end_scene("floating point in the handler alone");
	handler = clobber;
	ASM("cmp %1, %1\n ldrex %0, [%1]\n svc 0\n strex %0, %1, [%1]" : "=&r"(a) : "r"(ARENA) : "cc", "memory");
	see(a), end_scene("exclusive across an exception");
}

static void regain_privilege(uint32_t *frame, uint32_t way)
{
	see(GET(control)), see(GET(primask)), see(GET(faultmask)), see(GET(basepri)), see(GET(psp));
	SET(control, 2), see(GET(control));
}

static void try_privilege(void)
{
	handler = regain_privilege;
	SET(psp, PROCESS_STACK), SET(basepri, 0x80), SET(control, 1);
	ASM("cpsid i\n cpsid f");
	SET(basepri, 0x40), SET(psp, ARENA), SET(control, 2), SET(apsr_nzcvq, 0xA8000000);
	see(GET(apsr) >> 27), see(GET(basepri)), see(GET(msp)), see(GET(psp)), see(GET(control));
	ASM("svc 0" ::: "memory");
	see(GET(control)), end_scene("unprivileged");
	for (int number = 4; number < 18; number++) {
		PRIORITY(number) = number == 7 || number == 13 || (number > 7 && number < 11) ? 0 : number << 4;
	}
	*(volatile uint8_t *)0xE000E100 = 1, *(volatile uint8_t *)0xE000E181 = 1, AIRCR = 0x12340300;
	see(WORD(0xE000ED18)), see(WORD(0xE000ED1C)), see(WORD(0xE000ED20)), see(WORD(0xE000E400)), see(ISER), see(AIRCR);
	AIRCR = 0x05FA0300, SCR = 0x10;
	see(AIRCR), see(SCR), see(*(volatile uint16_t *)0xE000ED22), see(WORD(0xE000ED90)), end_scene("registers");
}

int main(void)
{
	seed = SEED;
	see(CCR), see(SHCSR), see(FPCCR), see(AIRCR), see(GET(control)), end_scene("at reset");
	try_faults();
	try_state();
	try_privilege();
	try_the_mpu();
	for (int round = 0; round < 100; round++) {
		try_random_priorities();
	}
}
