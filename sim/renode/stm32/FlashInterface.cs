// The flash interface (RM0368, section 3), with the typical times of the datasheet (DS10086, "Flash memory programming").
using System;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.Memory;
using Facehil;

namespace Antmicro.Renode.Peripherals.Stm32f4
{
    public sealed class FlashInterface : RegisterBlock
    {
        public FlashInterface(IMachine machine, MappedMemory flash, Rcc rcc) : base(machine)
        {
            (this.flash, this.rcc) = (flash, rcc);
            done = new Alarm(Clock, Finish);
            Chip.OnFlashStore = Store;
            Reset();
        }

        public override void Reset()
        {
            (access, status, control, keysSeen, optionKeysSeen) = (0, 0, Lock, 0, 0);
            done.Cancel();
            Update();
        }

        public override uint Read(uint offset) =>
            offset == Acr ? access : offset == Sr ? status | (done.IsSet ? Bsy : 0) : offset == Cr ? control : offset == Optcr ? 0x0FFFAAEC | (optionKeysSeen == 2 ? 0u : 1) : 0;

        public override void Write(uint offset, uint value, uint mask)
        {
            switch(offset)
            {
            case Acr:
                access = Merged(access, value, mask & 0x1F0F);
                rcc.SetWaitStates(access & 15);
                break;
            case Keyr:
                keysSeen = value == 0x45670123 ? 1 : keysSeen == 1 && value == 0xCDEF89AB ? 2 : 0;
                control &= keysSeen == 2 ? ~Lock : ~0u;
                break;
            case Sr:
                status &= ~value;
                break;
            case Cr when (control & Lock) == 0:
                control = Merged(control, value, mask & 0x8301037F);
                if((control & Strt) != 0 && !done.IsSet)
                {
                    Erase();
                }
                break;
            }
            Update();
        }

        public GPIO IRQ { get; } = new GPIO();

        private void Store(uint address, uint bytes, uint value)
        {
            if((control & (Pg | Lock)) == Pg)
            {
                Begin(ProgramPs);
            }
        }

        private void Erase()
        {
            var (sector, width) = ((int)(control >> 3 & 15), (int)Math.Min(2, control >> 8 & 3));
            var (start, size, row) = (control & Mer) != 0 ? (0, (int)flash.Size, 3)
                : sector < 4 ? (sector << 14, 1 << 14, 0) : sector == 4 ? (1 << 16, 1 << 16, 1) : (sector - 4 << 17, 1 << 17, 2);
            if((control & (Mer | Ser)) == 0 || start >= flash.Size)
            {
                control &= ~Strt;
                return;
            }
            var erased = new byte[size];
            Array.Fill(erased, (byte)0xFF);
            flash.WriteBytes(start, erased);
            Begin(EraseMs[row, width] * (Clock.PsPerSecond / 1000));
        }

        private void Begin(long picoseconds)
        {
            if(!Clock.IsTimed)
            {
                Finish();
                return;
            }
            done.SetAt((done.IsSet ? done.DuePs : Clock.NowPs) + picoseconds);
            Chip.StallFlashForPs(done.DuePs - Clock.NowPs);
        }

        private void Finish()
        {
            control &= ~Strt;
            status |= (control & Eopie) != 0 ? Eop : 0;
            Update();
        }

        private void Update() => IRQ.Set((status & Eop) != 0 && (control & Eopie) != 0);

        private uint access, status, control;
        private int keysSeen, optionKeysSeen;

        private readonly MappedMemory flash;
        private readonly Rcc rcc;
        private readonly Alarm done;

        // For 16, 64 and 128 KiB and for all of it, by 8, 16 and 32 bits.
        private static readonly int[,] EraseMs = { { 400, 300, 250 }, { 1200, 700, 550 }, { 2000, 1300, 1000 }, { 8000, 5500, 4000 } };

        private const long ProgramPs = 16_000_000;
        private const uint Acr = 0, Keyr = 4, Sr = 0xC, Cr = 0x10, Optcr = 0x14;
        private const uint Eop = 1, Bsy = 1 << 16;
        private const uint Pg = 1, Ser = 2, Mer = 4, Strt = 1 << 16, Eopie = 1 << 24, Lock = 1u << 31;
    }
}
