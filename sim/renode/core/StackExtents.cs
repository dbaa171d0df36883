// Where the stack pointers have really been, while the run was timed.
using System.Collections.Generic;

namespace Facehil
{
    public sealed class StackExtent
    {
        public bool IsMain;
        public uint Top, Lowest, LowestPc;
    }

    public sealed unsafe class StackExtents
    {
        public StackExtents(Core core)
        {
            tlib = core.Tlib;
            shared = core.Model.Shared;
            isOnProcessStack = tlib.PointerTo(Tlib.IsOnProcessStack);
            shared->OnStackMoved = core.Model.Callback((sp, pc, _) => Follow((uint)sp, (uint)pc));
            Reset();
        }

        public void Reset()
        {
            All.Clear();
            (current, shared->StackMayHaveSwitched) = (null, 1);
        }

        // The frame is about to be pushed.
        public void OnException(bool hasFpState)
        {
            var (sp, pc) = (tlib.Registers[Tlib.Sp], tlib.Registers[Tlib.Pc]);
            Follow(sp, pc);
            Follow((sp & ~7u) - (hasFpState ? 104u : 32u), pc);
            shared->StackMayHaveSwitched = 1;
        }

        public readonly List<StackExtent> All = new List<StackExtent>();

        private void Follow(uint sp, uint pc)
        {
            var isMain = *isOnProcessStack == 0;
            if(shared->StackMayHaveSwitched != 0 || current.Lowest - sp + FarthestStepBytes > 2 * FarthestStepBytes && !Holds(current, sp))
            {
                current = Find(sp, pc, isMain);
            }
            if(sp < current.Lowest)
            {
                (current.Lowest, current.LowestPc) = (sp, pc);
            }
            current.Top = sp > current.Top ? sp : current.Top;
            (shared->StackLow, shared->StackHigh, shared->StackMayHaveSwitched) = (current.Lowest, current.Top, 0);
        }

        // One that has overflowed may lie over another. Then the smaller is meant.
        private StackExtent Find(uint sp, uint pc, bool isMain)
        {
            StackExtent found = null;
            foreach(var each in All)
            {
                found = each.IsMain == isMain && Holds(each, sp) && (found == null || each.Top < found.Top) ? each : found;
            }
            if(found == null)
            {
                All.RemoveRange(0, All.Count == MostExtents ? 1 : 0);
                All.Add(found = new StackExtent { IsMain = isMain, Top = sp, Lowest = sp, LowestPc = pc });
            }
            return found;
        }

        private static bool Holds(StackExtent extent, uint sp) => extent.Lowest <= sp && sp <= extent.Top;

        private StackExtent current;

        private readonly Tlib tlib;
        private readonly Shared* shared;
        private readonly uint* isOnProcessStack;

        private const uint FarthestStepBytes = 1 << 20; // further than this is another stack, and no frame
        private const int MostExtents = 1024;
    }
}
