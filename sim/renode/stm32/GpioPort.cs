// A GPIO port (RM0368, section 8).
using System.Collections.Generic;
using System.Linq;
using Antmicro.Renode.Core;

namespace Antmicro.Renode.Peripherals.Stm32f4
{
    public sealed class GpioPort : Block
    {
        // `bonded` has a bit for each pin that the package has, and `pulledUp` for each that the board holds high.
        public GpioPort(IMachine machine, string port, uint bonded = 0xFFFF, uint pulledUp = 0) : base(machine, "GPIO" + port)
        {
            (this.port, this.bonded) = (port, bonded);
            for(var number = 0; number < 16; number++)
            {
                var bit = 1u << number;
                pins[number] = Pins[$"P{port}{number}"];
                pins[number].HasBoardPullUp = (pulledUp & bit) != 0;
                pins[number].Changed += pin => input = pin.ReadsHigh ? input | bit : input & ~bit;
            }
            Reset();
        }

        public override void Reset()
        {
            base.Reset();
            // The debug port's pins start out as such.
            (this[Moder], this[Ospeedr], this[Pupdr]) = port == "A" ? (0xA8000000, 0x0C000000u, 0x64000000u) : port == "B" ? (0x280u, 0xC0u, 0x100u) : (0u, 0u, 0u);
            lockStep = 0;
            Configure();
        }

        public override uint Read(uint offset) => offset == Idr ? input : this[offset];

        public override void Write(uint offset, uint value, uint mask)
        {
            if(offset == Odr || offset == Bsrr)
            {
                var old = this[Odr];
                this[Odr] = (offset == Odr ? Merged(old, value, mask) : old & ~(value >> 16) | value) & 0xFFFF;
                Apply(old ^ this[Odr]);
            }
            else if(offset == Lckr && !Has(Lckr, LockKey))
            {
                // The key is written as one, zero and one.
                var key = (value & LockKey) != 0;
                lockStep = key ? (lockStep == 2 ? 3 : 1) : lockStep == 1 ? 2 : 0;
                this[Lckr] = value & 0xFFFF | (lockStep == 3 ? LockKey : 0);
            }
            else if(offset < Idr || offset == Afrl || offset == Afrh)
            {
                Store(offset, value, mask & ~LockedBits(offset) & (offset == Otyper ? 0xFFFF : ~0u));
                Configure();
            }
        }

        internal IEnumerable<string> PinNames => pins.Where((_, number) => (bonded >> number & 1) != 0).Select(pin => pin.Name);

        private uint LockedBits(uint offset)
        {
            var (width, first, bits) = (offset == Otyper ? 1 : offset < Idr ? 2 : 4, offset == Afrh ? 8 : 0, 0u);
            for(var field = 0; Has(Lckr, LockKey) && field < 16 && field * width < 32; field++)
            {
                bits |= Has(Lckr, 1u << first + field) ? (1u << width) - 1 << field * width : 0;
            }
            return bits;
        }

        private void Configure()
        {
            for(var number = 0; number < 16; number++)
            {
                var function = this[number < 8 ? Afrl : Afrh] >> 4 * (number & 7) & 15;
                functions[number] = Field(Moder, number) == Alternate ? Pins.Function(pins[number].Name, function) : null;
            }
            Apply(0xFFFF);
        }

        private void Apply(uint changed)
        {
            for(var number = 0; changed >> number != 0; number++)
            {
                var (bit, mode, pull) = (1u << number, Field(Moder, number), Field(Pupdr, number));
                if((changed & bit) != 0)
                {
                    var resistor = mode == Analog || pull == 0 ? (bool?)null : pull == 1;
                    pins[number].Configure(mode == Output ? Has(Odr, bit) : (bool?)null, functions[number], Has(Otyper, bit), resistor, mode == Analog);
                }
            }
        }

        private uint Field(uint offset, int number) => this[offset] >> 2 * number & 3;

        private uint input;
        private int lockStep;

        private readonly string port;
        private readonly uint bonded;
        private readonly Pin[] pins = new Pin[16];
        private readonly Signal[] functions = new Signal[16];

        private const uint Moder = 0, Otyper = 4, Ospeedr = 8, Pupdr = 0xC, Idr = 0x10, Odr = 0x14, Bsrr = 0x18, Lckr = 0x1C, Afrl = 0x20, Afrh = 0x24;
        private const uint Output = 1, Alternate = 2, Analog = 3, LockKey = 1 << 16;
    }
}
