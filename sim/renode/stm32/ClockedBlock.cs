// A block that the RCC gives its clock.
using Antmicro.Renode.Core;
using Facehil;

namespace Antmicro.Renode.Peripherals.Stm32f4
{
    public abstract class ClockedBlock : RegisterBlock
    {
        protected ClockedBlock(IMachine machine) : base(machine)
        {
        }

        internal virtual void SetClock(double hz) => Hz = hz;

        // As ST's manual has it.
        internal string Name { get; set; } = "A peripheral";

        // Zero while its gate is off.
        protected double Hz { get; private set; }

        // Setting a line takes a lock, even when nothing changes.
        protected static void Drive(GPIO line, ref bool level, bool wanted)
        {
            if(level != wanted)
            {
                level = wanted;
                line.Set(wanted);
            }
        }

        protected void NoteUnmodelled(string feature) => Chip.Note($"{Name}'s {feature} is not modelled");
    }
}
