// The power controller (RM0368, section 5), with Stop and Standby, and what a loss of power leaves in the SRAM.
using System;
using System.Runtime.InteropServices;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.Memory;

namespace Antmicro.Renode.Peripherals.Stm32f4
{
    public sealed class Pwr : Block
    {
        public Pwr(IMachine machine, Rcc rcc, MappedMemory sram, int noiseSeed = 1) : base(machine, "PWR")
        {
            (this.rcc, this.sram, random) = (rcc, sram, new Random(noiseSeed));
            FillWithNoise();
            Chip.OnDeepSleep = Sleep;
            Pins["PA0"].Changed += pin => WakeUp(pin.Level == true && Has(Csr, WakeUpPin));
            Pins.Signal("EXTI17").Changed += WakeUp;
            Pins.Signal("EXTI22").Changed += WakeUp;
            Reset();
        }

        public override void Reset() => (this[Cr], this[Csr], rcc.BackupIsWritable, rcc.IsAtScale3, isStandingBy) =
            (VoltageScale2, this[Csr] & (Wuf | Sbf), false, false, false);

        public override uint Read(uint offset) => offset == Csr ? this[Csr] | VoltageReady | (this[Csr] & BackupRegulator) >> 6 : this[offset];

        public override void Write(uint offset, uint value, uint mask)
        {
            Store(offset, value, mask & (offset == Cr ? 0xEFF3u : offset == Csr ? 0x300u : 0));
            this[Csr] &= offset == Cr ? ~(value >> 2 & (Wuf | Sbf)) : ~0u;
            (rcc.BackupIsWritable, rcc.IsAtScale3) = (Has(Cr, BackupAccess), !Has(Cr, VoltageScale2));
            if(Has(Cr, VoltageDetector))
            {
                NoteUnmodelled("its voltage detector");
            }
        }

        // Returns whether only a reset ends it.
        private bool Sleep(bool begins)
        {
            rcc.SetStopped(begins);
            isStandingBy = begins && Has(Cr, Standby);
            if(isStandingBy)
            {
                this[Csr] |= Sbf;
                FillWithNoise();
                WakeUp(Has(Csr, Wuf));
            }
            return isStandingBy;
        }

        private void WakeUp(bool level)
        {
            this[Csr] |= level ? Wuf : 0;
            if(level && isStandingBy)
            {
                rcc.ResetChip(0);
            }
        }

        // Not with WriteBytes, after which Renode would remember that the SRAM is not yet on the bus.
        private void FillWithNoise()
        {
            var noise = new byte[sram.SegmentSize];
            sram.TouchAllSegments();
            for(var segment = 0; segment < sram.SegmentCount; segment++)
            {
                random.NextBytes(noise);
                Marshal.Copy(noise, 0, sram.GetSegment(segment), noise.Length);
            }
        }

        private bool isStandingBy;

        private readonly Rcc rcc;
        private readonly MappedMemory sram;
        private readonly Random random;

        private const uint Cr = 0, Csr = 4;
        private const uint Wuf = 1, Sbf = 2, WakeUpPin = 1 << 8, Standby = 2, VoltageDetector = 0x10;
        private const uint BackupAccess = 1 << 8, VoltageScale2 = 2 << 14, BackupRegulator = 1 << 9, VoltageReady = 1 << 14;
    }
}
