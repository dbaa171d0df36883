// The power controller (RM0368, section 5).
using Antmicro.Renode.Core;

namespace Antmicro.Renode.Peripherals.Stm32f4
{
    public sealed class Pwr : ClockedBlock
    {
        public Pwr(IMachine machine, Rcc rcc) : base(machine)
        {
            this.rcc = rcc;
            Reset();
        }

        public override void Reset() => (control, status, rcc.BackupIsWritable) = (VoltageScale2, 0, false);

        public override uint Read(uint offset) =>
            offset == Cr ? control : offset == Csr ? status | VoltageReady | (status & BackupRegulator) >> 6 : 0;

        public override void Write(uint offset, uint value, uint mask)
        {
            if(offset == Cr)
            {
                control = Merged(control, value, mask & 0xEFF3);
                rcc.BackupIsWritable = (control & BackupAccess) != 0;
            }
            else if(offset == Csr)
            {
                status = Merged(status, value, mask & 0x300);
            }
        }

        private uint control, status;

        private readonly Rcc rcc;

        private const uint Cr = 0, Csr = 4;
        private const uint BackupAccess = 1 << 8, VoltageScale2 = 2 << 14, BackupRegulator = 1 << 9, VoltageReady = 1 << 14;
    }
}
