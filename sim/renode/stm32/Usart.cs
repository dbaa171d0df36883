// A USART in asynchronous mode (RM0368, section 19).
using System;
using System.Collections.Generic;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.UART;
using Facehil;

namespace Antmicro.Renode.Peripherals.Stm32f4
{
    public sealed class Usart : Block, ITimedUart
    {
        public Usart(IMachine machine, int number) : base(machine, $"USART{number}")
        {
            (tx, rx, rxRequest, txRequest) = (Signal("TX"), Signal("RX"), Signal("RX_DMA"), Signal("TX_DMA"));
            tx.CarriesBytes = rx.CarriesBytes = true;
            tx.Set(true);
            frameEnd = new Alarm(Clock, EndFrame);
            idle = new Alarm(Clock, () => Raise(Idle));
            Reset();
        }

        public override void Reset()
        {
            (status, seen, received, brr, cr1, cr2, cr3, gtpr) = (Txe | Tc, 0, 0, 0, 0, 0, 0, 0);
            frameEnd.Cancel();
            idle.Cancel();
            waiting.Clear();
            isDraining = false;
            Retime();
            Update();
        }

        public override uint Read(uint offset)
        {
            switch(offset)
            {
            case Sr:
                return seen = status;
            case Dr:
                return TakeReceived();
            default:
                return offset == Brr ? brr : offset == Cr1 ? cr1 : offset == Cr2 ? cr2 : offset == Cr3 ? cr3 : offset == Gtpr ? gtpr : 0;
            }
        }

        public override void Write(uint offset, uint value, uint mask)
        {
            switch(offset)
            {
            case Sr:
                status &= value | ~(mask & (Rxne | Tc));
                OfferWaiting();
                break;
            case Dr:
                Load(value);
                break;
            case Brr:
                brr = Merged(brr, value, mask & 0xFFFF);
                Retime();
                break;
            case Cr1:
                WriteControl(Merged(cr1, value, mask & 0xBFFF));
                break;
            case Cr2:
                cr2 = Merged(cr2, value, mask & 0x7F6F);
                Retime();
                break;
            case Cr3:
                cr3 = Merged(cr3, value, mask & 0xFFF);
                Retime();
                break;
            case Gtpr:
                gtpr = Merged(gtpr, value, mask & 0xFFFF);
                break;
            }
            Update();
        }

        public override bool IsSteady(uint offset) => offset != Dr;

        public void Receive(byte value, bool moreFollows)
        {
            if(!CanReceive())
            {
                return;
            }
            if((status & Rxne) != 0)
            {
                LostBytes++;
                Chip.Note(overrun ??= $"{Name} lost a byte, because the one before had not been read (overrun)");
                status |= Ore;
            }
            else
            {
                Latch(value);
            }
            if(moreFollows)
            {
                idle.Cancel();
            }
            else
            {
                idle.SetIn(framePs);
            }
            Update();
        }

        public void ReceiveAtOnce(byte[] values)
        {
            if(values.Length > 0 && CanReceive())
            {
                foreach(var value in values)
                {
                    waiting.Enqueue(value);
                }
                idle.Cancel();
                isDraining = true;
                OfferWaiting();
                Update();
            }
        }

        public void WriteChar(byte value) => ReceiveAtOnce(new[] { value });

        public uint HostBaud
        {
            get => hostBaud;
            set
            {
                hostBaud = value;
                Retime();
            }
        }

        public long HostFramePs { get; private set; }

        public long LostBytes { get; private set; }

        public uint BaudRate => (uint)Math.Round(baud);

        public Bits StopBits => (cr2 >> 12 & 3) switch { 0 => Bits.One, 1 => Bits.Half, 2 => Bits.Two, _ => Bits.OneAndAHalf };

        public Parity ParityBit => (cr1 & Pce) == 0 ? Parity.None : (cr1 & OddParity) != 0 ? Parity.Odd : Parity.Even;

        public GPIO IRQ { get; } = new GPIO();

        public event Action<byte> CharReceived;

        public event Action Loaded;

        internal override void SetClock(double hz)
        {
            base.SetClock(hz);
            Retime();
        }

        private void WriteControl(uint value)
        {
            var (changed, couldSend) = (cr1 ^ value, IsOn(Te));
            cr1 = value & ~SendBreak;
            if((changed & (Over8 | NineBits | Pce | Mute)) != 0)
            {
                Retime();
            }
            // The transmitter starts with an idle frame. A break takes as long, and gives the host no byte.
            if(IsOn(Te) && (!couldSend || (value & SendBreak) != 0) && !frameEnd.IsSet && Clock.IsTimed && baud != 0)
            {
                shifting = NoData;
                frameEnd.SetIn(framePs);
            }
        }

        private void Load(uint value)
        {
            if(!IsOn(Te) || baud == 0)
            {
                Chip.Note($"{Name} was given a byte to send while " + (IsOn(Te) ? "it had no baud rate (BRR)" : "its transmitter was off (CR1.UE and TE)"));
                return;
            }
            if((status & Txe) == 0)
            {
                Chip.Note($"{Name} lost a byte, because DR was written again before TXE was set");
            }
            status &= ~(Txe | (seen != 0 ? Tc : 0));
            (seen, toSend) = (seen & ~(Txe | Tc), (int)(value & dataMask));
            Loaded?.Invoke();
            if(!frameEnd.IsSet)
            {
                StartFrame();
            }
        }

        private void StartFrame()
        {
            shifting = toSend;
            status |= Txe;
            if(Clock.IsTimed)
            {
                frameEnd.SetIn(framePs);
            }
            else
            {
                EndFrame();
            }
        }

        private void EndFrame()
        {
            if(shifting != NoData && Reaches(tx) && RatesAgree())
            {
                CharReceived?.Invoke((byte)shifting);
            }
            if((status & Txe) == 0)
            {
                StartFrame();
            }
            else if(shifting != NoData)
            {
                status |= Tc;
            }
            Update();
        }

        private bool CanReceive()
        {
            if(IsOn(Re) && baud != 0)
            {
                return Reaches(rx);
            }
            Chip.Note(receiverOff ??= $"bytes from the host were lost, because {Name}'s receiver was off or had no baud rate");
            return false;
        }

        private void Latch(uint value)
        {
            if(!RatesAgree())
            {
                value = Misread(value);
                status |= Fe;
            }
            received = value & dataMask;
            if((cr1 & Pce) != 0)
            {
                var ones = (uint)System.Numerics.BitOperations.PopCount(received) + ((cr1 & OddParity) != 0 ? 1u : 0);
                received |= (ones & 1) * (dataMask + 1);
            }
            status |= Rxne;
        }

        // The host's frame, sampled in the middle of each of our bits.
        private uint Misread(uint value)
        {
            var sampled = 0u;
            for(var bit = 0; bit < 8; bit++)
            {
                var hostBit = (int)Math.Min(9, (bit + 1.5) * hostBaud / baud);
                sampled |= ((value << 1 | 0x200) >> hostBit & 1) << bit;
            }
            return sampled;
        }

        private uint TakeReceived()
        {
            var value = received;
            status &= ~(Rxne | seen & (Idle | Ore | Fe));
            seen &= Txe | Tc;
            OfferWaiting();
            Update();
            return value;
        }

        private void OfferWaiting()
        {
            if(!isDraining || (status & Rxne) != 0)
            {
                return;
            }
            isDraining = waiting.TryDequeue(out var value);
            if(isDraining)
            {
                Latch(value);
            }
            else
            {
                idle.SetIn(Clock.IsTimed ? framePs : 0);
            }
        }

        private bool RatesAgree()
        {
            if(ratesDiffer)
            {
                Chip.Note(mismatch ??= FormattableString.Invariant($"{Name} is set to {baud:N0} baud, and the host to {hostBaud:N0} baud"));
            }
            return !ratesDiffer;
        }

        private void Retime()
        {
            var (over8, nine) = ((cr1 & Over8) != 0, (cr1 & NineBits) != 0);
            var divisor = over8 ? (brr >> 4) * 8 + (brr & 7) : brr;
            var bits = (nine ? 10 : 9) + HalfStopBits[cr2 >> 12 & 3] / 2.0;
            baud = brr < 16 ? 0 : Hz / divisor;
            dataMask = (nine ? 0x1FFu : 0xFFu) >> ((cr1 & Pce) != 0 ? 1 : 0);
            framePs = baud == 0 ? 0 : (long)Math.Round(bits * Clock.PsPerSecond / baud);
            HostFramePs = hostBaud == 0 ? framePs : (long)Math.Round(bits * Clock.PsPerSecond / hostBaud);
            var tolerance = TolerancePercent[((brr & 15) != 0 ? 8 : 0) + (nine ? 4 : 0) + (over8 ? 2 : 0) + ((cr3 & OneBit) != 0 ? 1 : 0)];
            (ratesDiffer, mismatch) = (hostBaud != 0 && baud != 0 && Math.Abs(hostBaud / baud - 1) * 100 > tolerance, null);
            if((cr1 & Mute) != 0 || (cr2 & 0x4800) != 0 || (cr3 & 0x32A) != 0)
            {
                NoteUnmodelled("mute mode, LIN, a clock, IrDA, half-duplex, a smartcard or flow control");
            }
        }

        private void Raise(uint flag)
        {
            status |= flag;
            Update();
        }

        private void Update()
        {
            // Each of these four flags has its enable bit at the same place in CR1.
            var wanted = (status & cr1 & (Idle | Rxne | Tc | Txe)) != 0 || (status & Ore) != 0 && (cr1 & Rxne) != 0
                || (status & (Ore | Fe)) != 0 && (cr3 & (Eie | Dmar)) == (Eie | Dmar);
            Drive(IRQ, wanted);
            rxRequest.Set((cr3 & Dmar) != 0 && (status & Rxne) != 0);
            txRequest.Set((cr3 & Dmat) != 0 && (status & Txe) != 0 && IsOn(Te));
        }

        private bool IsOn(uint direction) => (cr1 & (Ue | direction)) == (Ue | direction);

        // A read of SR and then of DR clears the flags that the first has `seen`.
        private uint status, seen, received, brr, cr1, cr2, cr3, gtpr, dataMask, hostBaud;
        private int toSend, shifting;
        private double baud;
        private long framePs;
        private bool ratesDiffer, isDraining;
        private string mismatch, overrun, receiverOff;

        private readonly Alarm frameEnd, idle;
        private readonly Signal tx, rx, rxRequest, txRequest;
        private readonly Queue<byte> waiting = new Queue<byte>();

        private static readonly int[] HalfStopBits = { 2, 1, 4, 3 };

        // Of the receiver, by whether BRR has a fraction, M, OVER8 and ONEBIT (section 19.3.5).
        private static readonly double[] TolerancePercent =
        {
            3.75, 4.375, 2.5, 3.75, 3.41, 3.97, 2.27, 3.41, 3.33, 3.88, 2, 3, 3.03, 3.53, 1.82, 2.73,
        };

        private const int NoData = -1;
        private const uint Sr = 0, Dr = 4, Brr = 8, Cr1 = 0xC, Cr2 = 0x10, Cr3 = 0x14, Gtpr = 0x18;
        private const uint Fe = 2, Ore = 8, Idle = 0x10, Rxne = 0x20, Tc = 0x40, Txe = 0x80;
        private const uint SendBreak = 1, Mute = 2, Re = 4, Te = 8, OddParity = 1 << 9, Pce = 1 << 10, NineBits = 1 << 12, Ue = 1 << 13, Over8 = 1 << 15;
        private const uint Eie = 1, Dmar = 0x40, Dmat = 0x80, OneBit = 1 << 11;
    }
}
