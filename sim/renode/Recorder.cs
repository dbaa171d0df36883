// Follows what a Cortex-M executes, and records it for the timing model.
using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.CompilerServices;
using Antmicro.Renode.Core;
using Antmicro.Renode.Exceptions;
using Antmicro.Renode.Logging.Profiling;
using Facehil;
using static Facehil.ThumbCode;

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
            file = new TraceFile(path);
            WasReset = false;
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
            var finished = file;
            file = null;
            finished.Close();
        }

        public void WhenHandlerReturns(Action action) => handlers[handlers.Count - 1].OnReturn = action;

        public bool WasReset { get; private set; }

        public const ulong LowestExceptionReturn = 0xFFFFFFE0;

        private Recorder(CortexM cpu)
        {
            this.cpu = cpu;
            code = new ThumbCode(cpu.GetMachine().SystemBus);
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
            var opcode = code.OpcodeAt(pc);
            division = null;
            // An interrupt, or the start of the recording, may have cut an IT block in two.
            itLeft = isResuming ? InstructionsLeftInItBlock(cpu.XProgramStatusRegister) : 0;
            if(IsDivision(opcode))
            {
                var dividend = cpu.GetRegister((int)(opcode & 15)).RawValue;
                var divisor = cpu.GetRegister((int)(opcode >> 16 & 15)).RawValue;
                division = (ConditionPasses(cpu.XProgramStatusRegister) ? TraceFile.Division : TraceFile.SkippedDivision, dividend, divisor);
            }
        }

        private void OnBlockEnd(ulong pc, uint instructions)
        {
            var next = 0;
            for(var index = 0; index < instructions; index++)
            {
                var opcode = code.OpcodeAt(pc);
                var size = SizeOf(opcode);
                if(!code.IsInLatestMemory(pc))
                {
                    file.Fail($"the code at 0x{pc:X8} is not in a MappedMemory of the platform");
                }
                file.BeginRecord((uint)pc, opcode, size);
                if(index == 0)
                {
                    NoteHandlerStart();
                    isResuming = false;
                    if(itLeft > 0)
                    {
                        file.Append(TraceFile.InsideItBlock, itLeft, 0, 0);
                    }
                    if(division is var (operation, dividend, divisor))
                    {
                        file.Append(operation, dividend, divisor, 0);
                    }
                }
                // Some wide instructions report the address of their second half.
                for(; next < accessCount && accesses[next].Pc - pc < size; next++)
                {
                    var access = accesses[next];
                    file.Append(access.Operation, access.Address, access.Value, access.Address);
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
                    pc += SizeOf(code.OpcodeAt(pc));
                }
                while(++count < LongestBlockInstructions && !IsDivision(code.OpcodeAt(pc)));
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
                file.Append(TraceFile.ExceptionEntry, number | handler.FpStacking << 32, cpu.VectorTableOffset + 4 * number, handler.InterruptedPc);
            }
        }

        private void OnExceptionReturn(ulong _)
        {
            isResuming = mayHaveSlept = true;
            if(file != null && file.HasRecord)
            {
                LimitNextBlock(1);
                var restoresFp = (cpu.PC.RawValue & 0x10) == 0 && (cpu.FPCCR.RawValue & FpccrLspact) == 0;
                file.Append(TraceFile.ExceptionReturn, restoresFp ? 1UL : 0UL, 0, 0);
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
            if(sleptNanoseconds >= ShortestSleepNanoseconds && file.HasRecord)
            {
                file.Append(TraceFile.Sleep, (ulong)sleptNanoseconds, 0, 0);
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

        private class Handler
        {
            public ulong FpStacking; // 0 none, 1 lazy, 2 at once
            public ulong InterruptedPc;
            public bool Announced;
            public Action OnReturn;
        }

        private TraceFile file; // null unless it is recording
        private bool isResuming, mayHaveSlept;
        private uint blockSize, usualBlockSize, itLeft;
        private (ulong Nanoseconds, ulong Instructions) awakeAt;
        private int accessCount;
        private (ulong Pc, byte Operation, ulong Address, ulong Value)[] accesses = new (ulong, byte, ulong, ulong)[256];
        private (byte Operation, ulong Dividend, ulong Divisor)? division;

        private readonly CortexM cpu;
        private readonly ThumbCode code;
        private readonly Func<uint, uint> setBlockSize;
        private readonly List<Handler> handlers = new List<Handler>();
        private readonly Dictionary<ulong, uint> blockSizes = new Dictionary<ulong, uint>();
        private static readonly ConditionalWeakTable<CortexM, Recorder> recorders = new ConditionalWeakTable<CortexM, Recorder>();

        private const uint LongestBlockInstructions = 64;
        private const long ShortestSleepNanoseconds = 50; // above the clock's rounding
        private const ulong TakenException = 5;
        private const ulong ControlFpca = 1 << 2, FpccrLspen = 1 << 30, FpccrLspact = 1;
    }
}
