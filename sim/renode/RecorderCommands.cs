// The Monitor commands with which facehil.timing records a window, or finds a function's first call.
using System;
using Antmicro.Renode.Core;
using Antmicro.Renode.Time;

namespace Antmicro.Renode.Peripherals.CPU
{
    public static class RecorderCommands
    {
        // The number of the first instruction that will be recorded.
        public static string StartRecording(this CortexM cpu, string path)
        {
            Recorder.Of(cpu).Start(path);
            return cpu.ExecutedInstructions.ToString();
        }

        // The number of the instruction after the last one recorded, or "reset".
        public static string StopRecording(this CortexM cpu)
        {
            Recorder.Of(cpu).Stop();
            return Recorder.Of(cpu).WasReset ? "reset" : cpu.ExecutedInstructions.ToString();
        }

        // Stops within a millisecond of the count. Limits are in instructions, time asleep included.
        public static void RunToInstruction(this CortexM cpu, ulong count, ulong limit)
        {
            for(ulong spent = 0; cpu.ExecutedInstructions < count && spent < limit;)
            {
                spent += RunFor(cpu, count - cpu.ExecutedInstructions);
            }
        }

        // Halts the CPU once the function has returned. The answer is the instruction counts at its
        // entry and after its return, each -1 if it never came.
        public static string RunThroughCall(this CortexM cpu, ulong entry, ulong limit)
        {
            long entered = -1, returned = -1;
            ulong stack = 0;
            var recorder = Recorder.Of(cpu);
            Action finish = () =>
            {
                returned = (long)cpu.ExecutedInstructions;
                cpu.IsHalted = true;
            };
            // Recursion and other threads pass the same return address, but on another stack pointer.
            CpuAddressHook onReturn = (_, __) =>
            {
                if(returned < 0 && cpu.SP.RawValue == stack)
                {
                    finish();
                }
            };
            CpuAddressHook onEntry = null;
            onEntry = (_, __) =>
            {
                cpu.RemoveHook(entry, onEntry);
                entered = (long)cpu.ExecutedInstructions;
                stack = cpu.SP.RawValue;
                if(cpu.LR.RawValue >= Recorder.LowestExceptionReturn && cpu.LR.RawValue != uint.MaxValue)
                {
                    recorder.WhenHandlerReturns(finish);
                }
                else
                {
                    cpu.AddHook(cpu.LR.RawValue & ~1UL, onReturn);
                }
            };
            cpu.AddHook(entry, onEntry);
            for(ulong spent = 0; returned < 0 && spent < limit;)
            {
                spent += RunFor(cpu, Math.Min(spent, limit - spent));
            }
            cpu.RemoveHooks(onEntry);
            cpu.RemoveHooks(onReturn);
            return $"{entered} {returned}";
        }

        private static ulong RunFor(CortexM cpu, ulong instructions)
        {
            var microseconds = Math.Max(instructions / cpu.PerformanceInMips, LeastStepMicroseconds);
            EmulationManager.Instance.CurrentEmulation.RunFor(TimeInterval.FromMicroseconds(microseconds));
            return microseconds * cpu.PerformanceInMips;
        }

        private const ulong LeastStepMicroseconds = 1000;
    }
}
