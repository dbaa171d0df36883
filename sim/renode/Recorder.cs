// Records what a Cortex-M executes, for the timing model. docs/timing.md gives the file format.
//
// The file is Renode's own binary trace. Its stock writer drops the data addresses of wide LDM, STM,
// LDRD and STRD, and of everything after them in a block, and it marks no exceptions; hence this one.
using System;
using System.Collections.Generic;
using System.IO;
using System.Numerics;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Text;
using Antmicro.Renode.Core;
using Antmicro.Renode.Exceptions;
using Antmicro.Renode.Logging.Profiling;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.Memory;

namespace Antmicro.Renode.Peripherals.CPU
{
    public class Recorder
    {
        // One for each CPU, kept for its life, because Renode cannot remove interrupt hooks.
        public static Recorder Of(CortexM cpu) => recorders.GetValue(cpu, _ => new Recorder(cpu));

        public void Start(string path)
        {
            if(file != null)
            {
                throw new RecoverableException("A trace is already being recorded");
            }
            try
            {
                file = new FileStream(path, FileMode.Truncate, FileAccess.Write, FileShare.Read, 0);
            }
            catch(Exception error) when(error is IOException || error is UnauthorizedAccessException)
            {
                throw new RecoverableException(error.Message);
            }
            var header = Encoding.ASCII.GetBytes("ReTrace\u0004\u0004\u0001\u0000\u000Fthumb cortex-m4");
            header.CopyTo(buffer, 0);
            used = header.Length;
            failure = null;
            WasReset = false;
            recordIsOpen = false;
            isResuming = mayHaveSlept = true;
            accessCount = 0;
            awakeAt = Now();
            handlers.ForEach(handler => handler.Announced = true);
            usualBlockSize = (uint)cpu.MaximumBlockSize;
            LimitNextBlock(1);
            cpu.SetHookAtMemoryAccess(OnAccess);
            // These also drop the blocks that were translated without the memory hook.
            cpu.SetHookAtBlockBegin(OnBlockBegin);
            cpu.SetHookAtBlockEnd(OnBlockEnd);
        }

        public void Stop()
        {
            if(file == null)
            {
                return;
            }
            if(mayHaveSlept && !cpu.IsHalted)
            {
                NoteSleep();
            }
            cpu.SetHookAtMemoryAccess(null);
            cpu.SetHookAtBlockEnd(null);
            cpu.ClearHookAtBlockBegin();
            LimitNextBlock(usualBlockSize);
            blockSizes.Clear();
            CloseRecord();
            Flush();
            file.Dispose();
            file = null;
            if(failure != null)
            {
                throw new RecoverableException($"Could not record the trace: {failure}");
            }
        }

        public void WhenHandlerReturns(Action action) => handlers[handlers.Count - 1].OnReturn = action;

        public bool WasReset { get; private set; }

        public const ulong LowestExceptionReturn = 0xFFFFFFE0;

        private Recorder(CortexM cpu)
        {
            this.cpu = cpu;
            bus = cpu.GetMachine().SystemBus;
            // The public setter also drops every translated block.
            setBlockSize = typeof(TranslationCPU).GetField("TlibSetMaximumBlockSize", BindingFlags.NonPublic | BindingFlags.Instance)
                ?.GetValue(cpu) as Func<uint, uint> ?? throw new RecoverableException("This version of Renode cannot be traced");
            cpu.AddHookAtInterruptBegin(OnExceptionEntry);
            cpu.AddHookAtInterruptEnd(OnExceptionReturn);
            cpu.GetMachine().MachineReset += _ =>
            {
                WasReset = true;
                handlers.Clear();
            };
        }

        private void OnAccess(ulong pc, MemoryOperation operation, ulong address, ulong _, uint __, ulong value)
        {
            if(operation == MemoryOperation.InsnFetch)
            {
                return;
            }
            if(accessCount == accesses.Length)
            {
                Array.Resize(ref accesses, 2 * accessCount);
            }
            accesses[accessCount++] = (pc, (byte)operation, address, value);
        }

        private void OnBlockBegin(ulong pc, uint _)
        {
            if(mayHaveSlept)
            {
                NoteSleep();
            }
            var opcode = OpcodeAt(pc);
            division = null;
            // An interrupt, or the start of the recording, may have cut an IT block in two.
            itLeft = isResuming ? InstructionsLeftInItBlock(cpu.XProgramStatusRegister) : 0;
            if(IsDivision(opcode))
            {
                var dividend = cpu.GetRegister((int)(opcode & 15)).RawValue;
                var divisor = cpu.GetRegister((int)(opcode >> 16 & 15)).RawValue;
                division = (ConditionPasses(cpu.XProgramStatusRegister) ? Division : SkippedDivision, dividend, divisor);
            }
        }

        private void OnBlockEnd(ulong pc, uint instructions)
        {
            var next = 0;
            for(var index = 0; index < instructions; index++)
            {
                var opcode = OpcodeAt(pc);
                var size = SizeOf(opcode);
                if(pc - codeOrigin >= codeBytes)
                {
                    failure ??= $"the code at 0x{pc:X8} is not in a MappedMemory of the platform";
                }
                CloseRecord();
                Unsafe.WriteUnaligned(ref buffer[used], (uint)pc);
                buffer[used + 4] = (byte)size;
                Unsafe.WriteUnaligned(ref buffer[used + 5], size == 4 ? BitOperations.RotateLeft(opcode, 16) : opcode);
                used += 5 + (int)size;
                recordIsOpen = true;
                if(index == 0)
                {
                    NoteHandlerStart();
                    isResuming = false;
                    if(itLeft > 0)
                    {
                        Append(InsideItBlock, itLeft, 0, 0);
                    }
                    if(division is var (operation, dividend, divisor))
                    {
                        Append(operation, dividend, divisor, 0);
                    }
                }
                // Some wide instructions report the address of their second half.
                for(; next < accessCount && accesses[next].Pc - pc < size; next++)
                {
                    var access = accesses[next];
                    Append(access.Operation, access.Address, access.Value, access.Address);
                }
                mayHaveSlept = IsWait(opcode);
                pc += size;
            }
            accessCount = 0;
            LimitNextBlock(InstructionsBeforeDivision(cpu.PC.RawValue));
        }

        // Registers can only be read between blocks, so every division is made to start one. A hook on
        // its address would do that too, but costs a millisecond each time, and more as the run goes on.
        private uint InstructionsBeforeDivision(ulong start)
        {
            if(!blockSizes.TryGetValue(start, out var count))
            {
                var pc = start;
                do
                {
                    pc += SizeOf(OpcodeAt(pc));
                }
                while(++count < LongestBlock && !IsDivision(OpcodeAt(pc)));
                blockSizes[start] = count;
            }
            return count;
        }

        private void LimitNextBlock(uint instructions)
        {
            if(instructions != blockSize)
            {
                setBlockSize(blockSize = instructions);
            }
        }

        private uint OpcodeAt(ulong pc)
        {
            if(pc - codeOrigin >= codeBytes)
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

        private static uint SizeOf(uint opcode) => (opcode & 0xF800) >= 0xE800 ? 4u : 2u;

        private static bool IsWait(uint opcode) => (opcode | 0x10) == 0xBF30 || (opcode | 0x10000) == 0x8003F3AF;

        private static bool IsDivision(uint opcode) => (opcode & 0xF0F0FFD0) == 0xF0F0FB90;

        private static uint InstructionsLeftInItBlock(uint xpsr)
        {
            var mask = xpsr >> 25 & 3 | xpsr >> 8 & 12;
            return mask == 0 ? 0 : 4 - (uint)BitOperations.TrailingZeroCount(mask);
        }

        private static bool ConditionPasses(uint xpsr)
        {
            if(InstructionsLeftInItBlock(xpsr) == 0)
            {
                return true;
            }
            bool n = (xpsr >> 31 & 1) != 0, z = (xpsr >> 30 & 1) != 0, c = (xpsr >> 29 & 1) != 0, v = (xpsr >> 28 & 1) != 0;
            bool[] even = { z, c, n, v, c && !z, n == v, !z && n == v, true };
            return even[xpsr >> 13 & 7] ^ ((xpsr >> 12 & 1) != 0);
        }

        private void OnExceptionEntry(ulong kind)
        {
            if(file != null)
            {
                LimitNextBlock(1); // the program is about to go somewhere else
            }
            // Faults and SVC come here twice: once to become pending, and once to be taken.
            if(kind == TakenException)
            {
                var hasFpState = (cpu.Control.RawValue & ControlFpca) != 0;
                var stacking = !hasFpState ? 0UL : (cpu.FPCCR.RawValue & FpccrLspen) != 0 ? 1UL : 2UL;
                handlers.Add(new Handler { FpStacking = stacking, InterruptedPc = cpu.PC.RawValue });
            }
        }

        // A handler that is pre-empted before its first instruction is announced when it does start.
        private void NoteHandlerStart()
        {
            var handler = handlers.Count > 0 ? handlers[handlers.Count - 1] : null;
            if(handler != null && !handler.Announced)
            {
                handler.Announced = true;
                var number = cpu.XProgramStatusRegister & 0x1FF;
                Append(ExceptionEntry, number | handler.FpStacking << 32, cpu.VectorTableOffset + 4 * number, handler.InterruptedPc);
            }
        }

        private void OnExceptionReturn(ulong _)
        {
            isResuming = mayHaveSlept = true;
            if(file != null && recordIsOpen)
            {
                LimitNextBlock(1);
                var restoresFp = (cpu.PC.RawValue & 0x10) == 0 && (cpu.FPCCR.RawValue & FpccrLspact) == 0;
                Append(ExceptionReturn, restoresFp ? 1UL : 0UL, 0, 0);
            }
            if(handlers.Count > 0)
            {
                handlers[handlers.Count - 1].OnReturn?.Invoke();
                handlers.RemoveAt(handlers.Count - 1);
            }
        }

        // Sleep is the virtual time that instructions do not account for.
        private void NoteSleep()
        {
            var now = Now();
            var workNanoseconds = (now.Instructions - awakeAt.Instructions) * 1000 / cpu.PerformanceInMips;
            var sleptNanoseconds = (long)(now.Nanoseconds - awakeAt.Nanoseconds - workNanoseconds);
            if(sleptNanoseconds >= ShortestSleepNanoseconds && recordIsOpen)
            {
                Append(Sleep, (ulong)sleptNanoseconds, 0, 0);
            }
            // Below zero, the clock has yet to hear of the latest instructions.
            if(sleptNanoseconds >= 0)
            {
                awakeAt = now;
            }
            mayHaveSlept = false;
        }

        private (ulong Nanoseconds, ulong Instructions) Now() =>
            (cpu.GetMachine().ElapsedVirtualTime.TimeElapsed.TotalNanoseconds, cpu.ExecutedInstructions);

        // A record stays open until the next begins, since a return or a sleep is only seen afterwards.
        private void CloseRecord()
        {
            if(!recordIsOpen)
            {
                return;
            }
            buffer[used++] = 0;
            if(used > buffer.Length / 2)
            {
                Flush();
            }
        }

        private void Append(byte operation, ulong first, ulong second, ulong third)
        {
            buffer[used] = MemoryAccessEntry;
            buffer[used + 1] = operation;
            Unsafe.WriteUnaligned(ref buffer[used + 2], first);
            Unsafe.WriteUnaligned(ref buffer[used + 10], second);
            Unsafe.WriteUnaligned(ref buffer[used + 18], third);
            used += 26;
        }

        private void Flush()
        {
            // An exception on the CPU's thread would end Renode, so a full disk is reported by Stop.
            try
            {
                if(failure == null)
                {
                    file.Write(buffer, 0, used);
                }
            }
            catch(IOException error)
            {
                failure = error.Message;
            }
            used = 0;
        }

        private class Handler
        {
            public ulong FpStacking; // 0 none, 1 lazy, 2 at once
            public ulong InterruptedPc;
            public bool Announced;
            public Action OnReturn;
        }

        private FileStream file;
        private string failure;
        private int used;
        private bool recordIsOpen, isResuming, mayHaveSlept;
        private MappedMemory code;
        private ulong codeOrigin, codeBytes;
        private uint blockSize, usualBlockSize, itLeft;
        private (ulong Nanoseconds, ulong Instructions) awakeAt;
        private int accessCount;
        private (ulong Pc, byte Operation, ulong Address, ulong Value)[] accesses = new (ulong, byte, ulong, ulong)[256];
        private (byte Operation, ulong Dividend, ulong Divisor)? division;

        private readonly CortexM cpu;
        private readonly IBusController bus;
        private readonly Func<uint, uint> setBlockSize;
        private readonly byte[] buffer = new byte[1 << 18];
        private readonly List<Handler> handlers = new List<Handler>();
        private readonly Dictionary<ulong, uint> blockSizes = new Dictionary<ulong, uint>();
        private static readonly ConditionalWeakTable<CortexM, Recorder> recorders = new ConditionalWeakTable<CortexM, Recorder>();

        private const byte MemoryAccessEntry = 1;
        private const byte ExceptionEntry = 0x80, ExceptionReturn = 0x81, Division = 0x82, SkippedDivision = 0x83;
        private const byte Sleep = 0x84, InsideItBlock = 0x85;
        private const uint LongestBlock = 64;
        private const long ShortestSleepNanoseconds = 50; // above the clock's rounding
        private const ulong TakenException = 5;
        private const ulong ControlFpca = 1 << 2, FpccrLspen = 1 << 30, FpccrLspact = 1;
    }
}
