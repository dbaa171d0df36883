// The core's clock on an STM32F0, F1, G0 or L4+ (RM0091, RM0008, RM0444, RM0432): the RCC, and FLASH_ACR at offset 0x1000.
// Oscillators are ready as soon as they are on. The peripherals' clock gates only hold what is written.
using System;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.Stm32f4;
using Facehil;

namespace Antmicro.Renode.Peripherals.Stm32
{
    public enum Family { F0, F1, G0, L4 }

    public sealed class ClockTree : RegisterBlock
    {
        public ClockTree(IMachine machine, Family family, uint hseHz, uint mostHz, uint hzPerWaitState) : base(machine)
        {
            (this.family, this.hseHz, this.mostHz, this.hzPerWaitState) = (family, hseHz, mostHz, hzPerWaitState);
            // Each register with oscillators, and their enable bits. The next bit says that one is ready.
            oscillators = family switch
            {
                Family.F0 => new[] { (Cr, 0x0101_0001u), (0x20u, 1u), (0x24u, 1u), (0x34u, 0x1_0001u) },
                Family.F1 => new[] { (Cr, 0x0101_0001u), (0x20u, 1u), (0x24u, 1u) },
                Family.G0 => new[] { (Cr, 0x0141_0000u), (0x5Cu, 1u), (0x60u, 1u) },
                _ => new[] { (Cr, 0x1501_0001u), (0x90u, 1u), (0x94u, 1u), (0x98u, 1u) },
            };
            (Clock.HasClockTree, Chip.SysTickDivider) = (true, 8);
            Reset();
        }

        public override void Reset()
        {
            Array.Clear(registers, 0, registers.Length);
            (this[Cr], this[Acr]) = family switch
            {
                Family.F0 => (0x83u, 0u), Family.F1 => (0x83u, 0x30u), Family.G0 => (0x500u, 0x4_0600u), _ => (0x63u, 0x600u),
            };
            (this[Pllcfgr], this[0x94], source) = (IsOlder ? 0 : 0x1000u, family == Family.L4 ? 0x600u : 0, 0);
            Clock.CoreHz = CoreHz;
        }

        public override uint Read(uint offset) =>
            offset == Cfgr ? Merged(this[Cfgr], source << SwitchBits, SwitchMask << SwitchBits) : this[offset];

        public override void Write(uint offset, uint value, uint mask)
        {
            if(offset == Keyr || offset == Keyr + 4)
            {
                Chip.Fail("the flash interface was unlocked, and programming it is not modelled on this board");
                return;
            }
            this[offset] = Merged(this[offset], value, mask);
            foreach(var (register, enables) in oscillators)
            {
                this[register] = Merged(this[register], this[register] << 1, enables << 1);
            }
            // HSI16's flag is two bits on, and the older prefetch buffer has one too.
            this[Cr] = IsOlder ? this[Cr] : Merged(this[Cr], this[Cr] << 2, 1 << 10);
            this[Acr] = IsOlder ? Merged(this[Acr], this[Acr] << 1, 1 << 5) : this[Acr];
            source = HzOf(this[Cfgr] & SwitchMask) > 0 ? this[Cfgr] & SwitchMask : source;
            if(CoreHz > 0 && CoreHz != Clock.CoreHz)
            {
                Clock.CoreHz = CoreHz;
            }
            Check();
        }

        public override long Size => 0x1400;

        private void Check()
        {
            // The older flash interfaces count their wait states in the system clock, before AHB's divider.
            var flashHz = IsOlder ? HzOf(source) : CoreHz;
            var (needed, given) = ((uint)(flashHz / (hzPerWaitState + 0.5)), Field(Acr, 0, family == Family.L4 ? 4 : 3));
            if(CoreHz > mostHz + 0.5)
            {
                Chip.Fail($"the core runs at {Rcc.Mhz(CoreHz)}, above its limit of {Rcc.Mhz(mostHz)}");
            }
            else if(given < needed && !Chip.WaitStatesAreForced)
            {
                Chip.Fail($"flash needs {needed} wait state{(needed == 1 ? "" : "s")} at {Rcc.Mhz(flashHz)}, and FLASH_ACR gives it {given}");
            }
        }

        // By its number in RCC_CFGR.SW. One that is off gives zero.
        private double HzOf(uint choice) => (family, choice) switch
        {
            (Family.L4, 0) => MsiHz,
            (Family.L4, 1) => HsiHz,
            (Family.L4, 2) => HseHz,
            (Family.L4, 3) or (_, 2) => Field(Cr, 24, 1) * (IsOlder ? OlderPllHz : PllHz),
            (Family.G0, 0) => HsiHz / (1 << (int)Field(Cr, 11, 3)),
            (_, 0) => HsiHz,
            (_, 1) => HseHz,
            (Family.F0, 3) => Hsi48Hz,
            (Family.G0, 3) => Field(0x60, 0, 1) * 32e3,
            (Family.G0, 4) => Field(0x5C, 0, 1) * 32768.0,
            _ => 0,
        };

        private uint Field(uint register, int shift, int bits) => this[register] >> shift & (1u << bits) - 1;

        private double CoreHz => HzOf(source) / Rcc.AhbDividers[Field(Cfgr, family == Family.G0 ? 8 : 4, 4)];

        private double OlderPllHz
        {
            get
            {
                var divider = 1 + (family == Family.F0 ? Field(0x2C, 0, 4) | Field(Cfgr, 17, 1) : Field(Cfgr, 17, 1));
                var input = Field(Cfgr, 15, 2) & (family == Family.F0 ? 3u : 2u);
                var inputHz = input == 0 ? HsiHz / 2 : (input == 1 ? HsiHz : input == 2 ? HseHz : Hsi48Hz) / divider;
                return inputHz * Math.Min(16, Field(Cfgr, 18, 4) + 2);
            }
        }

        private double PllHz => Field(Pllcfgr, 0, 2) switch { 1 => MsiHz, 2 => HsiHz, 3 => HseHz, _ => 0 }
            * Field(Pllcfgr, 8, 7) / (1 + Field(Pllcfgr, 4, 4))
            / (family == Family.G0 ? 1 + Field(Pllcfgr, 29, 3) : 2 + 2 * Field(Pllcfgr, 25, 2));

        private double HsiHz => IsOlder ? Field(Cr, 0, 1) * 8e6 : Field(Cr, 8, 1) * 16e6;

        private double HseHz => Field(Cr, 16, 1) * hseHz;

        private double Hsi48Hz => Field(0x34, 16, 1) * 48e6;

        private double MsiHz => family != Family.L4 ? 0
            : Field(Cr, 0, 1) * 1e6 * MsiMhz[Math.Min(11, Field(Cr, 3, 1) != 0 ? Field(Cr, 4, 4) : Field(0x94, 8, 4))];

        private bool IsOlder => family is Family.F0 or Family.F1;

        private uint Cfgr => IsOlder ? 4u : 8u;

        private int SwitchBits => family == Family.G0 ? 3 : 2;

        private uint SwitchMask => (1u << SwitchBits) - 1;

        private ref uint this[uint offset] => ref registers[offset / 4];

        private uint source;

        private readonly Family family;
        private readonly double hseHz, mostHz, hzPerWaitState;
        private readonly (uint Register, uint Enables)[] oscillators;
        private readonly uint[] registers = new uint[0x500];

        private static readonly double[] MsiMhz = { 0.1, 0.2, 0.4, 0.8, 1, 2, 4, 8, 16, 24, 32, 48 };

        private const uint Cr = 0, Pllcfgr = 0xC, Acr = 0x1000, Keyr = 0x1004; // or the word after it
    }
}
