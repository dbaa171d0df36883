// What tells firmware which chip it is on (RM0368, sections 23.6 and 24).
using Antmicro.Renode.Core;

namespace Antmicro.Renode.Peripherals.Stm32f4
{
    // The blank OTP area, and the words that ST writes after it.
    public sealed class Signature : Block
    {
        public Signature(IMachine machine, Memory.MappedMemory flash) : base(machine, "The OTP area") => flashKib = (uint)(flash.Size >> 10);

        public override uint Read(uint offset) => offset switch
        {
            UniqueId => 0x00200030, // a place on a wafer, and a lot number in ASCII
            UniqueId + 4 => 0x43414601,
            UniqueId + 8 => 0x4C494845,
            FlashSize => flashKib << 16 | 0xFFFF,
            Calibration => Adc.Counts(Adc.ReferenceVolts) << 16 | 0xFFFF,
            Calibration + 4 => Adc.Counts(Adc.SensorVolts(110)) << 16 | Adc.Counts(Adc.SensorVolts(30)),
            _ => ~0u,
        };

        public override void Write(uint offset, uint value, uint mask) => Chip.NoteUnmodelled("programming the OTP area is not modelled");

        private readonly uint flashKib;

        private const uint UniqueId = 0x210, FlashSize = 0x220, Calibration = 0x228;
    }

    public sealed class Dbgmcu : Block
    {
        public Dbgmcu(IMachine machine, uint idCode) : base(machine, "DBGMCU") => this[0] = idCode;

        // Only power-on resets it.
        public override void Reset()
        {
        }

        public override void Write(uint offset, uint value, uint mask) => Store(offset, value, offset == 0 ? 0 : mask);

        public override long Size => 0x10;
    }
}
