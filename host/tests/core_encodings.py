"""Every encoding of ARMv7E-M and FPv4-SP, after chapters A5 to A7 of the ARMv7-M manual.

A letter is a field. Fields of four bits called d, n, m, t, u and a are registers other than SP and PC;
the forms with those two are spelt out.
"""

from collections.abc import Callable
from typing import NamedTuple


class Encoding(NamedTuple):
    name: str
    bits: str
    valid: Callable = lambda f: True  # false where the manual says UNPREDICTABLE
    offset: Callable | None = None  # of a memory access from its base, which is Rn or else SP
    kind: str = ""  # "jump": takes its target from Rm or memory; "sp": Rm or Rn becomes SP; "bare": not in IT


def _signed(f, scale=1):
    return scale * f.i * (1 if f.U else -1)


def _differ(*registers):
    return len(set(registers)) == len(registers)


def _expands(f):
    return f.j or f.k >> 2 or f.i or not f.k


def _narrow():
    for number, name in enumerate(("lsl", "lsr", "asr")):
        yield Encoding(f"{name} imm", f"000{number:02b}iiiiimmmddd", lambda f: f.i)
    yield Encoding("movs, shift by 32", "000oo00000mmmddd", lambda f: f.o < 3, kind="bare")
    for number, name in enumerate(("add reg", "sub reg", "add imm3", "sub imm3")):
        yield Encoding(name, f"00011{number:02b}mmmnnnddd")
    for number, name in enumerate(("mov", "cmp", "add", "sub")):
        yield Encoding(f"{name} imm8", f"001{number:02b}dddiiiiiiii")
    names = "and eor lsl lsr asr adc sbc ror tst rsb cmp cmn orr mul bic mvn"
    for number, name in enumerate(names.split()):
        yield Encoding(f"{name} low", f"010000{number:04b}mmmddd")
    yield Encoding("add, mov high", "010001o0dmmmmddd")
    yield Encoding("cmp high", "01000101nmmmmnnn", lambda f: f.n > 7 or f.m > 7)
    yield Encoding("add, mov from sp or pc", "010001o0d11p1ddd")
    yield Encoding("mov sp", "010001101mmmm101", kind="sp")
    yield Encoding("mov pc", "010001101mmmm111", kind="jump")
    yield Encoding("bx, blx", "01000111lmmmm000", kind="jump")
    yield Encoding("ldr literal", "01001ttt00iiiiii")
    for number, name in enumerate(("str", "strh", "strb", "ldrsb", "ldr", "ldrh", "ldrb", "ldrsh")):
        yield Encoding(f"{name} reg", f"0101{number:03b}mmmnnnttt", lambda f: f.n != f.m, lambda f: f.rm)
    yield Encoding("ldr, str imm5", "0110liiiiinnnttt", offset=lambda f: 4 * f.i)
    yield Encoding("ldrb, strb imm5", "0111liiiiinnnttt", offset=lambda f: f.i)
    yield Encoding("ldrh, strh imm5", "1000liiiiinnnttt", offset=lambda f: 2 * f.i)
    yield Encoding("ldr, str sp", "1001ltttiiiiiiii", offset=lambda f: 4 * f.i)
    yield Encoding("adr, add from sp", "1010odddiiiiiiii")
    yield Encoding("add, sub sp", "10110000oiiiiiii")
    yield Encoding("cbz, cbnz", "1011o00100iiinnn", kind="bare")
    yield Encoding("extend", "10110010oommmddd")
    yield Encoding("push", "1011010rrrrrrrrr", lambda f: f.r, lambda f: 0)
    yield Encoding("pop", "10111100rrrrrrrr", lambda f: f.r, lambda f: 0)
    yield Encoding("rev", "10111010oommmddd", lambda f: f.o != 2)
    yield Encoding("nop, yield, sev", "101111110ooo0000", lambda f: f.o not in (2, 3))
    yield Encoding("stm", "11000nnnrrrrrrrr", lambda f: f.r and not f.r >> f.n & 1, lambda f: 0)
    yield Encoding("ldm", "11001nnnrrrrrrrr", lambda f: f.r, lambda f: 0)
    yield Encoding("b cond", "1101cccc00000iii", lambda f: f.c < 14, kind="bare")
    yield Encoding("b back", "11100111111111ii", lambda f: f.i < 2, kind="bare")
    yield Encoding("b", "1110000000000iii")
    yield Encoding("udf", "11011110iiiiiiii")


def _data_processing():
    operations = {
        0: "and",
        1: "bic",
        2: "orr",
        3: "orn",
        4: "eor",
        8: "add",
        10: "adc",
        11: "sbc",
        13: "sub",
        14: "rsb",
    }
    for number, name in operations.items():
        forms = {name: ("S", "nnnn", "dddd")}
        if name in ("and", "eor", "add", "sub"):
            forms[f"{name} flags only"] = ("1", "nnnn", "1111")
        if name in ("orr", "orn"):
            forms[f"{name} as a move"] = ("S", "1111", "dddd")
        if name in ("add", "sub"):
            forms[f"{name} from sp"] = ("S", "1101", "dddd")
            forms[f"{name} flags of sp"] = ("1", "1101", "1111")
        for form, (flags, n, d) in forms.items():
            yield Encoding(f"{form} imm", f"11110j0{number:04b}{flags}{n} 0kkk{d}iiiiiiii", _expands)
            yield Encoding(f"{form} shifted", f"1110101{number:04b}{flags}{n} 0iii{d}iioommmm")
    yield Encoding("mov.w from sp", "1110101001001111 0000dddd00001101")
    yield Encoding("mov.w to sp", "1110101001001111 000011010000mmmm", kind="sp")
    yield Encoding("add.w sp", "11110001000S1101 00001101iiiiii00")
    yield Encoding("sub.w sp", "11110001101S1101 00001101iiiiii00")
    yield Encoding("pkh", "111010101100nnnn 0iiiddddiio0mmmm")
    for name, bits in (("addw", "00000"), ("subw", "01010")):
        yield Encoding(name, f"11110i1{bits}nnnn 0iiiddddiiiiiiii")
        yield Encoding(f"{name} from sp or pc", f"11110i1{bits}11p1 0iiiddddiiiiiiii")
        yield Encoding(f"{name} sp", f"11110i1{bits}1101 0iii1101iiiiii00")
    yield Encoding("movw, movt", "11110i10o100iiii 0iiiddddiiiiiiii")
    yield Encoding("ssat, usat", "11110011o0h0nnnn 0iiiddddii0wwwww", lambda f: f.i or not f.h)
    yield Encoding("ssat16, usat16", "11110011o010nnnn 0000dddd0000wwww")
    yield Encoding("sbfx, ubfx", "11110011o100nnnn 0iiiddddii0wwwww", lambda f: f.i + f.w < 32)
    yield Encoding("bfi", "111100110110nnnn 0iiiddddii0wwwww", lambda f: f.w >= f.i)
    yield Encoding("bfc", "1111001101101111 0iiiddddii0wwwww", lambda f: f.w >= f.i)
    yield Encoding("shift by register", "111110100ooSnnnn 1111dddd0000mmmm")
    for number, name in enumerate(("sxtah", "uxtah", "sxtab16", "uxtab16", "sxtab", "uxtab")):
        yield Encoding(name, f"111110100{number:03b}nnnn 1111dddd10rrmmmm")
        yield Encoding(name.replace("ta", "t") + ".w", f"111110100{number:03b}1111 1111dddd10rrmmmm")
    for number, name in {0: "add8", 1: "add16", 2: "asx", 4: "sub8", 5: "sub16", 6: "sax"}.items():
        for mode, prefix in {0: "s", 1: "q", 2: "sh", 4: "u", 5: "uq", 6: "uh"}.items():
            yield Encoding(prefix + name, f"111110101{number:03b}nnnn 1111dddd0{mode:03b}mmmm")
    for number, name in enumerate(("qadd", "qdadd", "qsub", "qdsub")):
        yield Encoding(name, f"111110101000nnnn 1111dddd10{number:02b}mmmm")
    for number, name in enumerate(("rev.w", "rev16.w", "rbit", "revsh.w")):
        yield Encoding(name, f"111110101001nnnn 1111dddd10{number:02b}mmmm", lambda f: f.n == f.m)
    yield Encoding("sel", "111110101010nnnn 1111dddd1000mmmm")
    yield Encoding("clz", "111110101011nnnn 1111dddd1000mmmm", lambda f: f.n == f.m)


def _multiplies():
    names = ("mla mul", "smlaxy smulxy", "smlad smuad", "smlaw smulw", "smlsd smusd", "smmla smmul")
    for number, pair in (*enumerate(names), (7, "usada8 usad8")):
        variant = {0: "00", 1: "xx", 7: "00"}.get(number, "0x")
        for name, accumulator in zip(pair.split(), ("aaaa", "1111"), strict=True):
            yield Encoding(name, f"111110110{number:03b}nnnn {accumulator}dddd00{variant}mmmm")
    yield Encoding("mls", "111110110000nnnn aaaadddd0001mmmm")
    yield Encoding("smmls", "111110110110nnnn aaaadddd000xmmmm")
    yield Encoding("sdiv, udiv", "1111101110o1nnnn 1111dddd1111mmmm")
    long = {"smull": "0000000", "umull": "0100000", "smlal": "1000000", "smlalxy": "10010xx"}
    long |= {"smlald": "100110x", "smlsld": "101110x", "umlal": "1100000", "umaal": "1100110"}
    for name, bits in long.items():
        yield Encoding(name, f"111110111{bits[:3]}nnnn ttttdddd{bits[3:]}mmmm", lambda f: f.t != f.d)


def _loads_and_stores():
    sizes = {"strb": "0?000", "ldrb": "0?001", "strh": "0?010", "ldrh": "0?011"}
    sizes |= {"str": "0?100", "ldr": "0?101", "ldrsb": "1?001", "ldrsh": "1?011"}
    for name, bits in sizes.items():
        long, short = ("1111100" + bits.replace("?", bit) for bit in "10")
        for base, n in (("", "nnnn"), (" sp", "1101")):
            yield Encoding(f"{name} imm12{base}", f"{long}{n} ttttiiiiiiiiiiii", offset=lambda f: f.i)
            yield Encoding(
                f"{name} imm8{base}",
                f"{short}{n} tttt1PUWiiiiiiii",
                lambda f: (f.P or f.W) and f.n != f.t and (f.n != 13 or f.i % 4 == 0),
                lambda f: f.P * _signed(f),
            )
        yield Encoding(
            f"{name} shifted", f"{short}nnnn tttt000000iimmmm", lambda f: f.n != f.m, lambda f: f.rm << f.i
        )
        if name.startswith("ldr"):
            yield Encoding(f"{name} literal", f"1111100{bits.replace('?', 'U')}1111 tttt0000iiiiiiii")
    yield Encoding("pld, pli", "1111100o1001nnnn 1111iiiiiiiiiiii")
    yield Encoding("pld, pli shifted", "1111100o0001nnnn 1111000000iimmmm")
    yield Encoding("str of sp", "111110001100nnnn 1101iiiiiiiiiiii", offset=lambda f: f.i)
    yield Encoding("ldr pc", "111110001101nnnn 1111iiiiiiiiii00", offset=lambda f: 4 * f.i, kind="jump")
    yield Encoding("pop pc", "1011110100000000", offset=lambda f: 0, kind="jump")
    yield Encoding("ldm pc", "1110100010W1nnnn 1000000000000001", lambda f: f.n, lambda f: 4, kind="jump")
    for base, n in (("", "nnnn"), (" sp", "1101")):
        yield Encoding(
            f"ldrd, strd{base}",
            f"1110100PU1Wl{n} ttttuuuuiiiiiiii",
            lambda f: (f.P or f.W) and f.t != f.u and (not f.W or _differ(f.n, f.t, f.u)),
            lambda f: f.P * _signed(f, 4),
        )
        for name, bits in (("ia", "01"), ("db", "10")):
            yield Encoding(
                f"ldm, stm {name}{base}",
                f"1110100{bits}0Wl{n} 0q0rrrrrrrrrrrrr",
                lambda f: f.r.bit_count() > 1 and not (f.W and (f.q << 14 | f.r) >> f.n & 1),
                lambda f: 0,
            )
    yield Encoding("ldrd literal", "11101001U1011111 ttttuuuu00iiiiii", lambda f: f.t != f.u, kind="bare")
    yield Encoding("ldrex", "111010000101nnnn tttt1111iiiiiiii", offset=lambda f: 4 * f.i)
    yield Encoding("ldrexb, ldrexh", "111010001101nnnn tttt1111010h1111", offset=lambda f: 0)
    # A pair, so that the store can succeed.
    for name, load, store, scale in (
        ("strex", "111010000101nnnn uuuu111100000001", "111010000100nnnn ttttdddd00000001", 4),
        ("strexb", "111010001101nnnn uuuu111101001111", "111010001100nnnn tttt11110100dddd", 0),
        ("strexh", "111010001101nnnn uuuu111101011111", "111010001100nnnn tttt11110101dddd", 0),
    ):
        options = (lambda f: _differ(f.n, f.t, f.d, f.u), lambda f, scale=scale: scale, "bare")
        yield Encoding(name, f"{load} | {store}", *options)
        yield Encoding(
            f"{name} after clrex", f"{load} | 1111001110111111 1000111100101111 | {store}", *options
        )
    yield Encoding("tbb, tbh", "1110100011011111 11110000000hmmmm", kind="table")


def _control():
    yield Encoding("b.w cond", "111100cccc000000 1000000000000iii", lambda f: f.c < 14, kind="bare")
    yield Encoding("b.w, bl", "1111000000000000 1l11100000000iii")
    yield Encoding("b.w, bl back", "1111011111111111 1l1111111111110i", kind="bare")
    yield Encoding("msr flags", "111100111000nnnn 1000kk00000000ss", lambda f: f.k and (f.k == 2 or f.s < 4))
    yield Encoding("mrs status", "1111001111101111 1000dddd00000sss", lambda f: f.s != 4)
    yield Encoding("hints, dbg", "1111001110101111 10000000oooooooo", lambda f: f.o not in (2, 3))
    yield Encoding("barriers", "1111001110111111 1000111101oo1111", lambda f: f.o < 3)
    yield Encoding("udf.w", "111101111111iiii 1010iiiiiiiiiiii")
    yield Encoding("coprocessors", "111o1110iiiiiiii iiii0ccciiiiiiii")
    yield Encoding("blx to Arm code", "1111000000000000 1110100000000ii0")


def _floating_point():
    three = {"vmla": "0?00?0", "vmls": "0?00?1", "vnmls": "0?01?0", "vnmla": "0?01?1", "vmul": "0?10?0"}
    three |= {"vnmul": "0?10?1", "vadd": "0?11?0", "vsub": "0?11?1", "vdiv": "1?00?0"}
    three |= {"vfnms": "1?01?0", "vfnma": "1?01?1", "vfma": "1?10?0", "vfms": "1?10?1"}
    for name, bits in three.items():
        yield Encoding(name, f"11101110{bits[0]}x{bits[2:4]}yyyy xxxx1010y{bits[5]}z0zzzz")
    two = {
        "vmov": "00000",
        "vabs": "00001",
        "vneg": "00010",
        "vsqrt": "00011",
        "vcmp": "01000",
        "vcmpe": "01001",
    }
    two |= {"vcvtb from half": "00100", "vcvtt from half": "00101", "vcvtb to half": "00110"}
    two |= {"vcvtt to half": "00111", "vcvt from u32": "10000", "vcvt from s32": "10001"}
    two |= {"vcvtr to u32": "11000", "vcvt to u32": "11001", "vcvtr to s32": "11010", "vcvt to s32": "11011"}
    for name, bits in two.items():
        yield Encoding(name, f"111011101x11{bits[:4]} xxxx1010{bits[4]}1z0zzzz")
    yield Encoding("vcmp with zero", "111011101x110101 xxxx1010e1000000")
    for name, way in (("from", 0), ("to", 1)):
        for sign, unsigned in (("s", 0), ("u", 1)):
            head = f"111011101x111{way}1{unsigned} xxxx1010"
            yield Encoding(f"vcvt {name} fixed {sign}32", f"{head}11j0iiii")
            yield Encoding(f"vcvt {name} fixed {sign}16", f"{head}01j0iiii", lambda f: 2 * f.i + f.j <= 16)
    yield Encoding("vmov imm", "111011101x11iiii xxxx10100000iiii")
    yield Encoding("vmov core", "11101110000lyyyy tttt1010y0010000")
    yield Encoding("vmov half of a double", "1110111000hlyyyy tttt101100010000")
    yield Encoding("vmov two", "11101100010luuuu tttt101000z1yyyy", lambda f: f.t != f.u and f.y + f.z < 16)
    yield Encoding("vmov double", "11101100010luuuu tttt10110001yyyy", lambda f: f.t != f.u)
    yield Encoding("vmrs, vmsr", "11101110111l0001 tttt101000010000")
    yield Encoding("vmrs flags", "1110111011110001 1111101000010000")
    yield Encoding("vldr literal", "11101101U0011111 xxxx101w00iiiiii")
    for base, n in (("", "nnnn"), (" sp", "1101")):
        yield Encoding(
            f"vldr, vstr{base}", f"11101101Ux0l{n} xxxx1010iiiiiiii", offset=lambda f: _signed(f, 4)
        )
        yield Encoding(
            f"vldr, vstr double{base}", f"11101101U00l{n} xxxx1011iiiiiiii", offset=lambda f: _signed(f, 4)
        )
        for name, head in (("ia", "1110110010Wl"), ("db", "11101101001l")):
            yield Encoding(
                f"vldm, vstm {name}{base}",
                f"{head}{n} xxxx101w000iiiii",
                lambda f: 0 < f.i <= 32 - 2 * f.x and not f.w & f.i,
                lambda f: 0,
            )
    yield Encoding("double arithmetic", "1110111000ooyyyy xxxx10110o00zzzz")
    yield Encoding("vcvt to double", "1110111010110111 xxxx101011z0zzzz")
    yield Encoding("vsel, vmaxnm", "11111110ox00yyyy xxxx1010y0z0zzzz")
    yield Encoding("vrint", "111011101x110110 xxxx1010o1z0zzzz")


ENCODINGS = [
    *_narrow(),
    *_data_processing(),
    *_multiplies(),
    *_loads_and_stores(),
    *_control(),
    *_floating_point(),
]
