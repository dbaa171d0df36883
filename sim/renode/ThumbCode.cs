// Reads Thumb instructions from the platform's memory, and decodes the little that the recorder needs.
using System.Numerics;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.Memory;

namespace Facehil
{
    public sealed class ThumbCode
    {
        public ThumbCode(IBusController bus)
        {
            this.bus = bus;
        }

        // The first halfword is the low one.
        public uint OpcodeAt(ulong pc)
        {
            if(!IsInLatestMemory(pc))
            {
                var found = bus.FindMemory(pc);
                if(found == null)
                {
                    return 0;
                }
                (code, codeOrigin, codeBytes) = (found.Peripheral, found.RegistrationPoint.Range.StartAddress, (ulong)found.Peripheral.Size);
            }
            var offset = (long)(pc - codeOrigin);
            uint first = code.ReadWord(offset);
            return SizeOf(first) == 4 && (ulong)offset + 2 < codeBytes ? first | (uint)code.ReadWord(offset + 2) << 16 : first;
        }

        // After OpcodeAt(pc), false means that no memory holds it.
        public bool IsInLatestMemory(ulong pc) => pc - codeOrigin < codeBytes;

        public static uint SizeOf(uint opcode) => (opcode & 0xF800) >= 0xE800 ? 4u : 2u;

        public static bool IsWait(uint opcode) => (opcode | 0x10) == 0xBF30 || (opcode | 0x10000) == 0x8003F3AF;

        public static bool IsDivision(uint opcode) => (opcode & 0xF0F0FFD0) == 0xF0F0FB90;

        public static uint InstructionsLeftInItBlock(uint xpsr)
        {
            var mask = xpsr >> 25 & 3 | xpsr >> 8 & 12;
            return mask == 0 ? 0 : 4 - (uint)BitOperations.TrailingZeroCount(mask);
        }

        public static bool ConditionPasses(uint xpsr)
        {
            if(InstructionsLeftInItBlock(xpsr) == 0)
            {
                return true;
            }
            bool n = (xpsr >> 31 & 1) != 0, z = (xpsr >> 30 & 1) != 0, c = (xpsr >> 29 & 1) != 0, v = (xpsr >> 28 & 1) != 0;
            bool[] even = { z, c, n, v, c && !z, n == v, !z && n == v, true };
            return even[xpsr >> 13 & 7] ^ ((xpsr >> 12 & 1) != 0);
        }

        private MappedMemory code;
        private ulong codeOrigin, codeBytes;

        private readonly IBusController bus;
    }
}
