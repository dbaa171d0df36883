// Feeds a UART at its baud rate and collects replies. Everything happens in virtual time, on the ticks of a
// clock entry, so the counts are the same on every run.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.CPU;
using Antmicro.Renode.Peripherals.UART;
using Antmicro.Renode.Time;

namespace Facehil
{
    public class Exchange
    {
        public byte[] Send, Until;
        public int Count;
        public double TimeoutSeconds;

        public readonly List<byte> Received = new List<byte>();
        public bool Complete;
        public int SentCount;
        public long ByteTimes, ByteTimesWaited;
        public long LastSentAtInstruction = -1, FirstReceivedAtInstruction = -1;

        public bool AllSent => SentCount == Send.Length;

        public bool ReplyIsWhole()
        {
            if(Until.Length == 0)
            {
                return Received.Count >= Count;
            }
            var start = Received.Count - Until.Length;
            for(var i = 0; start >= 0 && i < Until.Length; i++)
            {
                if(Received[start + i] != Until[i])
                {
                    return false;
                }
            }
            return start >= 0;
        }
    }

    public class Feeder : IDisposable
    {
        public Feeder(IMachine machine, ICPU cpu, IUART uart, uint baud)
        {
            this.cpu = cpu;
            this.uart = uart;
            BytesPerSecond = baud / BitsPerByteOnTheWire;
            // A period in whole nanoseconds spares Renode a fraction to reduce on every tick.
            var byteTime = (TimeInterval.TicksPerSecond + BytesPerSecond - 1) / BytesPerSecond;
            pacedTicker = machine.ObtainManagedThread(Tick, TimeInterval.FromTicks(byteTime), "facehil feeder");
            bulkTicker = machine.ObtainManagedThread(Tick, TimeInterval.FromTicks(byteTime * BulkTickBytes), "facehil bulk feeder");
            uart.CharReceived += OnReceived;
            // The STM32 model starts an idle-line timer for each byte, which makes a burst take quadratic time.
            burstQueue = (uart as STM32_UART)?.GetType()
                .GetField("receiveFifo", BindingFlags.NonPublic | BindingFlags.Instance)?.GetValue(uart) as Queue<byte>;
        }

        // Returns how many exchanges were attempted. It stops after one that is incomplete.
        public int Run(Exchange[] batch, bool paced, Func<bool> giveUp)
        {
            exchanges = batch;
            index = 0;
            stopped = batch.Length == 0;
            this.paced = paced;
            Ticker.Start();
            var elapsedSeconds = 0.0;
            while(!stopped && !giveUp())
            {
                // Each RunFor starts and stops threads, so take few. Overshooting only adds idle time.
                var wireSeconds = paced ? batch.Skip(index).Sum(e => e.Send.Length - e.SentCount) / (double)BytesPerSecond : 0;
                var stepSeconds = Math.Min(Math.Max(wireSeconds, elapsedSeconds / 2) + LeastStepSeconds, LongestStepSeconds);
                var last = batch[batch.Length - 1];
                if(index == batch.Length - 1 && last.AllSent)
                {
                    // The firmware's own clocks would show time that ran past the deadline.
                    var leftSeconds = last.TimeoutSeconds - last.ByteTimesWaited / (double)BytesPerSecond;
                    stepSeconds = Math.Min(stepSeconds, Math.Max(leftSeconds, 0) + 1.0 / BytesPerSecond);
                }
                EmulationManager.Instance.CurrentEmulation.RunFor(TimeInterval.FromMicroseconds((ulong)(stepSeconds * 1e6)));
                elapsedSeconds += stepSeconds;
            }
            Ticker.Stop();
            return Math.Min(index + 1, batch.Length);
        }

        public void DiscardUnread()
        {
            unread.Clear();
        }

        public void Dispose()
        {
            uart.CharReceived -= OnReceived;
            pacedTicker.Dispose();
            bulkTicker.Dispose();
        }

        public uint BytesPerSecond { get; }

        private void Tick()
        {
            if(stopped)
            {
                Ticker.Stop();
                return;
            }
            var exchange = exchanges[index];
            var tickBytes = paced ? 1 : BulkTickBytes;
            if((exchange.ByteTimes += tickBytes) % ByteTimesBetweenStackChecks == 0)
            {
                HaltIfTheStackLeftMemory();
            }
            if(!exchange.AllSent)
            {
                Send(exchange);
                return;
            }
            while(!(exchange.Complete = exchange.ReplyIsWhole()) && unread.Count > 0)
            {
                exchange.Received.Add(unread.Dequeue());
            }
            if(exchange.Complete)
            {
                stopped = ++index == exchanges.Length;
            }
            else
            {
                stopped = (exchange.ByteTimesWaited += tickBytes) >= exchange.TimeoutSeconds * BytesPerSecond;
            }
        }

        // A chip would fault. Renode ignores the accesses, so slowly that the timeout would take many minutes.
        private void HaltIfTheStackLeftMemory()
        {
            var pointer = ((CortexM)cpu).SP.RawValue;
            if(pointer >= 4 && cpu.Bus.WhatIsAt(pointer - 4, cpu) == null && cpu.Bus.WhatIsAt(pointer, cpu) == null)
            {
                cpu.IsHalted = true;
            }
        }

        private void Send(Exchange exchange)
        {
            var last = paced ? exchange.SentCount : exchange.Send.Length - 1;
            while(burstQueue != null && exchange.SentCount < last)
            {
                burstQueue.Enqueue(exchange.Send[exchange.SentCount++]);
            }
            while(exchange.SentCount <= last)
            {
                uart.WriteChar(exchange.Send[exchange.SentCount++]);
            }
            if(exchange.AllSent)
            {
                exchange.LastSentAtInstruction = (long)cpu.ExecutedInstructions;
                awaitingFirstByte = exchange;
            }
        }

        private void OnReceived(byte value)
        {
            if(unread.Count < MostUnreadBytes)
            {
                unread.Enqueue(value);
            }
            var exchange = awaitingFirstByte;
            if(exchange != null)
            {
                awaitingFirstByte = null;
                ((TranslationCPU)cpu).SyncTime();
                exchange.FirstReceivedAtInstruction = (long)cpu.ExecutedInstructions;
            }
        }

        private IManagedThread Ticker => paced ? pacedTicker : bulkTicker;

        private Exchange[] exchanges;
        private Exchange awaitingFirstByte;
        private int index;
        private bool paced, stopped;

        private readonly ICPU cpu;
        private readonly IUART uart;
        private readonly IManagedThread pacedTicker, bulkTicker;
        private readonly Queue<byte> burstQueue;
        private readonly Queue<byte> unread = new Queue<byte>();

        private const uint BitsPerByteOnTheWire = 10;
        // Each tick stops the core, which costs as much as running it for a byte's time.
        private const uint BulkTickBytes = 16;
        private const int ByteTimesBetweenStackChecks = 4;
        private const int MostUnreadBytes = 16 << 20;
        private const double LeastStepSeconds = 0.002, LongestStepSeconds = 1;
    }
}
