// Reset and clock control (RM0368, section 6). Oscillators and the PLL are ready as soon as they are on.
using System;
using Antmicro.Renode.Core;
using Facehil;

namespace Antmicro.Renode.Peripherals.Stm32f4
{
    public sealed class Rcc : Block
    {
        public Rcc(IMachine machine, uint hseHz, uint mostAhbHz = 84_000_000) : base(machine, "RCC")
        {
            (this.hseHz, this.mostAhbHz) = (hseHz, mostAhbHz);
            apb1TooFast = new Alarm(Clock, () => Chip.Fail($"APB1 runs at {Mhz(Apb1Hz)}, above its limit of {Mhz(MostApb1Hz)} (RCC_CFGR.PPRE1)", apb1SetAt));
            (Clock.HasClockTree, Chip.SysTickDivider) = (true, 8);
            Reset();
            this[Csr] = PowerOnFlags;
            // The chip's notes are cleared by then.
            machine.MachineReset += _ =>
            {
                if(resetCause is var (cause, pc))
                {
                    Chip.Note(cause, pc);
                }
                resetCause = null;
            };
        }

        public override void Reset()
        {
            var (backup, flags) = (this[Bdcr], this[Csr] & ResetFlags);
            base.Reset();
            (this[Cr], this[Pllcfgr], this[Plli2scfgr]) = (0x83, 0x24003010, 0x24003000);
            (this[Ahb1lpenr], this[Ahb2lpenr], this[Apb1lpenr], this[Apb2lpenr]) = (0x0061909F, 0x80, 0x10E2C80F, 0x00077931);
            (this[Bdcr], this[Csr]) = (backup, flags | (resetFlags ?? (Chip.ResetLineIsPulled ? 0 : SoftwareResetFlag) | PinResetFlag));
            (resetFlags, waitStates, isStopped) = (null, 0, false);
            apb1TooFast.Cancel();
            Distribute();
        }

        public override void Write(uint offset, uint value, uint mask)
        {
            if(offset > Dckcfgr)
            {
                return;
            }
            var old = this[offset];
            value = Merged(old, value, mask);
            switch(offset)
            {
            case Cr:
                value = value & 0x050D00F9 | InUse();
                this[Cr] = value | (value & (HsiOn | HseOn)) << 1;
                this[Cr] |= (this[Cr] & PllInput << 1) != 0 ? (value & (PllOn | PllI2sOn)) << 1 : 0;
                break;
            case Pllcfgr when (this[Cr] & PllOn) != 0:
                if(value != old)
                {
                    Chip.Note("RCC_PLLCFGR was written while the PLL was on, which changes nothing");
                }
                return;
            case Cfgr:
                this[Cfgr] = Merged(value, old, 0xC);
                break;
            case Cir:
                this[Cir] = value & 0x3F00;
                if(this[Cir] != 0)
                {
                    NoteUnmodelled("an interrupt");
                }
                return;
            case Bdcr:
                WriteBackupControl(old, value);
                break;
            case Csr:
                this[Csr] = (value & 1) * 3 | ((value & RemoveFlags) != 0 ? 0 : old & ResetFlags);
                break;
            default:
                this[offset] = value;
                ResetBlocks(offset, value & ~old);
                if(offset >= Ahb1lpenr && offset <= Apb2lpenr && (old & ~value) != 0)
                {
                    NoteUnmodelled("a clock that stops during sleep");
                }
                break;
            }
            Switch();
            Distribute();
            Check();
        }

        internal void SetWaitStates(uint count)
        {
            waitStates = count;
            CheckWaitStates();
        }

        // `flags` are for RCC_CSR. A cause is named in any error that follows.
        internal void ResetChip(uint flags, string cause = null)
        {
            if(resetFlags == null)
            {
                (resetFlags, resetCause) = (flags, cause == null ? null : (cause, Chip.Pc()));
                Chip.ResetSoon();
            }
        }

        // In Stop and Standby only the slow oscillators run, and the chip wakes on HSI.
        internal void SetStopped(bool stopped)
        {
            (this[Cr], this[Cfgr], isStopped) = (this[Cr] & 0x4FFF8 | 3 * HsiOn, this[Cfgr] & ~15u, stopped);
            Distribute();
        }

        internal Rtc Rtc { get; set; }

        // PWR_CR.VOS
        internal bool IsAtScale3 { get; set; }

        // PWR_CR.DBP
        internal bool BackupIsWritable { get; set; }

        internal const uint IwdgResetFlag = 1 << 29 | PinResetFlag, WwdgResetFlag = 1 << 30 | PinResetFlag;
        internal const double LsiHz = 32e3;

        internal static string Mhz(double hz) => FormattableString.Invariant($"{hz / 1e6:0.###} MHz");

        // The system clock's oscillators cannot be turned off.
        private uint InUse() => Source == 0 ? HsiOn : Source == 1 ? HseOn : PllOn | PllInput;

        private void Switch()
        {
            var wanted = this[Cfgr] & 3;
            if(wanted != 3 && (this[Cr] & (wanted == 0 ? HsiOn : wanted == 1 ? HseOn : PllOn) << 1) != 0)
            {
                this[Cfgr] = Merged(this[Cfgr], wanted << 2, 0xC);
            }
        }

        private void WriteBackupControl(uint old, uint value)
        {
            if(!BackupIsWritable)
            {
                if(value != old)
                {
                    Chip.Note("RCC_BDCR was written while it was protected (PWR_CR.DBP)");
                }
                return;
            }
            // The RTC's source can be chosen once, until the backup domain is reset.
            value = (old & 0x300) != 0 ? Merged(value, old, 0x300) : value;
            this[Bdcr] = (value & BackupReset) != 0 ? BackupReset : value & 0x8305 | (value & 1) << 1;
            if(Has(Bdcr, BackupReset))
            {
                Rtc?.ResetBackupDomain();
            }
        }

        private void ResetBlocks(uint offset, uint bits)
        {
            foreach(var gate in Gates)
            {
                if(gate.Enable - 0x20 == offset && (bits >> gate.Bit & 1) != 0)
                {
                    Machine.SystemBus.WhatPeripheralIsAt(gate.Origin)?.Reset();
                }
            }
        }

        private void Distribute()
        {
            if(Clock.CoreHz != AhbHz && IsPossible)
            {
                Clock.CoreHz = AhbHz;
            }
            Rtc?.SetClock(RtcHz);
            for(var index = 0; index < Gates.Length; index++)
            {
                var gate = Gates[index];
                var hz = (this[gate.Enable] >> gate.Bit & 1) != 0 && IsPossible && !isStopped ? HzOf(gate) : 0;
                if(hz == givenHz[index])
                {
                    continue;
                }
                Chip.SetGate(gate.Origin, hz != 0, gate.Name, gate.EnableBit);
                // A block starts with no clock, and may not be on the bus yet.
                if((hz != 0 || givenHz[index] != null) && Machine.SystemBus.WhatPeripheralIsAt(gate.Origin) is Block block)
                {
                    block.SetClock(hz);
                }
                givenHz[index] = hz;
            }
        }

        private double HzOf(Gate gate)
        {
            var busHz = gate.Enable == Apb1enr ? Apb1Hz : gate.Enable == Apb2enr ? Apb2Hz : AhbHz;
            var timerFactor = (this[Dckcfgr] & TimerPrescaler) != 0 ? 4 : 2;
            return gate.Name.StartsWith("TIM", StringComparison.Ordinal) ? Math.Min(AhbHz, timerFactor * busHz) : busHz;
        }

        private void Check()
        {
            if(Source == 2 && !(PllInputHz >= 0.95e6 && PllInputHz <= 2.1e6))
            {
                Chip.Fail($"the PLL's input is {Mhz(PllInputHz)} after PLLM, outside its range of 0.95 to 2.1 MHz");
            }
            // The F401's manual asks for 192 MHz, but ST's own tools go down to the 100 MHz of its siblings.
            if(Source == 2 && !(VcoHz >= 100e6 && VcoHz <= 432e6))
            {
                Chip.Fail($"the PLL's oscillator runs at {Mhz(VcoHz)} after PLLN, outside its range of 100 to 432 MHz");
            }
            if(AhbHz > mostAhbHz * Rounding)
            {
                Chip.Fail($"the core runs at {Mhz(AhbHz)}, above its limit of {Mhz(mostAhbHz)}");
            }
            // Only a note, since code from the F446 sets this and is not known to fail.
            if(IsAtScale3 && AhbHz > MostScale3Hz * Rounding)
            {
                Chip.Note($"the core runs at {Mhz(AhbHz)}, above the {Mhz(MostScale3Hz)} of voltage scale 3 (PWR_CR.VOS)");
            }
            CheckWaitStates();
            // Older HALs and Zephyr divide APB1 just after they switch the clock, and use nothing on it between.
            if(Apb1Hz <= MostApb1Hz * Rounding)
            {
                apb1TooFast.Cancel();
            }
            else if(!apb1TooFast.IsSet)
            {
                apb1SetAt = Chip.Pc();
                apb1TooFast.SetIn(Clock.PsPerSecond / 20_000);
            }
        }

        private void CheckWaitStates()
        {
            var needed = (uint)(AhbHz / (HzPerWaitState * Rounding));
            if(waitStates < needed && !Chip.WaitStatesAreForced)
            {
                Chip.Fail($"flash needs {needed} wait state{(needed == 1 ? "" : "s")} at {Mhz(AhbHz)}, and FLASH_ACR gives it {waitStates}");
            }
        }

        private double ApbHz(int shift) => (this[Cfgr] >> shift & 4) == 0 ? AhbHz : AhbHz / (2 << (int)(this[Cfgr] >> shift & 3));

        private uint Source => this[Cfgr] >> 2 & 3;

        private uint PllInput => (this[Pllcfgr] & 1 << 22) != 0 ? HseOn : HsiOn;

        private double PllInputHz => (PllInput == HseOn ? hseHz : HsiHz) / (this[Pllcfgr] & 63);

        private double VcoHz => (PllInput == HseOn ? hseHz : HsiHz) * (this[Pllcfgr] >> 6 & 511) / (this[Pllcfgr] & 63);

        private double SystemHz => Source == 0 ? HsiHz : Source == 1 ? hseHz : VcoHz / (2 + 2 * (this[Pllcfgr] >> 16 & 3));

        private double AhbHz => SystemHz / AhbDividers[this[Cfgr] >> 4 & 15];

        private bool IsPossible => AhbHz > 0 && double.IsFinite(AhbHz);

        private double Apb1Hz => ApbHz(10);

        private double Apb2Hz => ApbHz(13);

        private double RtcHz => (this[Bdcr] & 0x8300) switch
        {
            0x8100 when Has(Bdcr, 1) => LseHz,
            0x8200 when Has(Csr, 1) => LsiHz,
            0x8300 when Has(Cr, HseOn) && Has(Cfgr, 30 << 16) => hseHz / (this[Cfgr] >> 16 & 31),
            _ => 0,
        };

        private uint waitStates, apb1SetAt;
        private uint? resetFlags;
        private (string Cause, uint Pc)? resetCause;
        private bool isStopped;

        private readonly double hseHz, mostAhbHz;
        private readonly Alarm apb1TooFast;
        private readonly double?[] givenHz = new double?[Gates.Length];

        internal static readonly int[] AhbDividers = { 1, 1, 1, 1, 1, 1, 1, 1, 2, 4, 8, 16, 64, 128, 256, 512 };

        private static readonly Gate[] Gates =
        {
            Ahb1("GPIOA", 0), Ahb1("GPIOB", 1), Ahb1("GPIOC", 2), Ahb1("GPIOD", 3), Ahb1("GPIOE", 4), Ahb1("GPIOH", 7), Ahb1("CRC", 12),
            new Gate("DMA1", "AHB1", Ahb1enr, 21, 0x40026000), new Gate("DMA2", "AHB1", Ahb1enr, 22, 0x40026400),
            Apb1("TIM2", 0), Apb1("TIM3", 1), Apb1("TIM4", 2), Apb1("TIM5", 3), Apb1("WWDG", 11), Apb1("SPI2", 14), Apb1("SPI3", 15),
            Apb1("USART2", 17), Apb1("I2C1", 21), Apb1("I2C2", 22), Apb1("I2C3", 23), Apb1("PWR", 28),
            Apb2("TIM1", 0), Apb2("USART1", 4), Apb2("USART6", 5), Apb2("ADC1", 8), Apb2("SPI1", 12), Apb2("SPI4", 13),
            Apb2("SYSCFG", 14), Apb2("TIM9", 16), Apb2("TIM10", 17), Apb2("TIM11", 18),
        };

        // A block's bit is the number of its kilobyte on its bus.
        private static Gate Ahb1(string name, int bit) => new Gate(name, "AHB1", Ahb1enr, bit, 0x40020000 + 0x400 * (uint)bit);

        private static Gate Apb1(string name, int bit) => new Gate(name, "APB1", Apb1enr, bit, 0x40000000 + 0x400 * (uint)bit);

        private static Gate Apb2(string name, int bit) => new Gate(name, "APB2", Apb2enr, bit, 0x40010000 + 0x400 * (uint)bit);

        private const uint Cr = 0, Pllcfgr = 4, Cfgr = 8, Cir = 0xC, Ahb1enr = 0x30, Apb1enr = 0x40, Apb2enr = 0x44;
        private const uint Ahb1lpenr = 0x50, Ahb2lpenr = 0x54, Apb1lpenr = 0x60, Apb2lpenr = 0x64, Bdcr = 0x70, Csr = 0x74, Plli2scfgr = 0x84, Dckcfgr = 0x8C;
        private const uint HsiOn = 1, HseOn = 1 << 16, PllOn = 1 << 24, PllI2sOn = 1 << 26, BackupReset = 1 << 16, TimerPrescaler = 1 << 24;
        private const uint RemoveFlags = 1 << 24, PinResetFlag = 1 << 26, SoftwareResetFlag = 1 << 28, PowerOnFlags = 0x0E000000, ResetFlags = 0xFE000000;
        private const double HsiHz = 16e6, LseHz = 32768, MostScale3Hz = 60e6, MostApb1Hz = 42e6, Rounding = 1 + 1e-9;
        private const double HzPerWaitState = 30e6; // from 2.7 V to 3.6 V

        private sealed class Gate
        {
            public Gate(string name, string bus, uint enable, int bit, uint origin)
            {
                (Name, EnableBit, Enable, Bit, Origin) = (name, $"RCC_{bus}ENR.{name}EN", enable, bit, origin);
            }

            public readonly string Name, EnableBit;
            public readonly uint Enable, Origin;
            public readonly int Bit;
        }
    }
}
