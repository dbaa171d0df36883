// The external interrupts (RM0368, section 10.2), and the system configuration that chooses their ports (section 7).
using System.Collections.Generic;
using System.Linq;
using Antmicro.Renode.Core;

namespace Antmicro.Renode.Peripherals.Stm32f4
{
    public sealed class Exti : Block, INumberedGPIOOutput
    {
        public Exti(IMachine machine) : base(machine, "EXTI")
        {
            Connections = Enumerable.Range(0, LinesOfOutput.Length).ToDictionary(number => number, _ => (IGPIO)new GPIO());
            foreach(var line in Enumerable.Range(0, 23))
            {
                Pins.Signal($"EXTI{line}").Changed += level => Edge(1u << line, level);
            }
        }

        public override void Reset()
        {
            base.Reset();
            Update();
        }

        public override void Write(uint offset, uint value, uint mask)
        {
            if(offset == Pr)
            {
                this[Pr] &= ~value;
                this[Swier] &= ~value;
            }
            else if(offset < Pr)
            {
                var raised = offset == Swier ? value & Lines & ~this[Swier] : 0;
                Store(offset, value, mask & Lines);
                Trigger(raised);
            }
            Update();
        }

        // For lines 0, 1, 2, 3, 4, 5 to 9, 10 to 15, 16, 17, 18, 21 and 22.
        public IReadOnlyDictionary<int, IGPIO> Connections { get; }

        private void Edge(uint line, bool level)
        {
            if(Has(level ? Rtsr : Ftsr, line))
            {
                Trigger(line);
                Update();
            }
        }

        private void Trigger(uint lines)
        {
            this[Pr] |= lines & this[Imr];
            if(Has(Emr, lines))
            {
                Chip.SendEvent();
            }
        }

        private void Update()
        {
            for(var number = 0; number < LinesOfOutput.Length; number++)
            {
                Drive((GPIO)Connections[number], Has(Pr, this[Imr] & LinesOfOutput[number]));
            }
        }

        private static readonly uint[] LinesOfOutput = { 1, 2, 4, 8, 0x10, 0x3E0, 0xFC00, 1 << 16, 1 << 17, 1 << 18, 1 << 21, 1 << 22 };

        private const uint Imr = 0, Emr = 4, Rtsr = 8, Ftsr = 0xC, Swier = 0x10, Pr = 0x14;
        private const uint Lines = 0x67FFFF;
    }

    public sealed class Syscfg : Block
    {
        public Syscfg(IMachine machine) : base(machine, "SYSCFG") => Reset();

        public override void Reset()
        {
            base.Reset();
            Route();
        }

        public override uint Read(uint offset) => offset == Cmpcr ? this[Cmpcr] * 0x101 : this[offset];

        public override void Write(uint offset, uint value, uint mask)
        {
            Store(offset, value, mask & (offset == Memrmp ? 3 : offset == Pmc ? 0x10000 : offset < Exticr + 16 ? 0xFFFF : offset == Cmpcr ? 1u : 0));
            if(this[Memrmp] == 1)
            {
                NoteUnmodelled("ST's boot loader at address 0");
            }
            Route();
        }

        internal bool SramIsAtZero => this[Memrmp] == 3;

        private void Route()
        {
            for(var line = 0; line < 16; line++)
            {
                var pin = Pins[$"P{(char)('A' + (this[Exticr + (uint)(line & ~3)] >> 4 * (line & 3) & 15))}{line}"];
                var signal = Pins.Signal($"EXTI{line}");
                if(pin != sources[line])
                {
                    if(sources[line] != null)
                    {
                        sources[line].Changed -= followers[line];
                    }
                    sources[line] = pin;
                    pin.Changed += followers[line] = source => signal.Set(source.ReadsHigh);
                    signal.Set(pin.ReadsHigh);
                }
            }
        }

        private readonly Pin[] sources = new Pin[16];
        private readonly System.Action<Pin>[] followers = new System.Action<Pin>[16];

        private const uint Memrmp = 0, Pmc = 4, Exticr = 8, Cmpcr = 0x20;
    }
}
