// The chip's pins, and the signals that can be routed to them (DS10086, "Alternate function mapping").
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using Antmicro.Renode.Core;
using Facehil;

namespace Antmicro.Renode.Peripherals.Stm32f4
{
    public sealed class Pins
    {
        public static Pins Of(IMachine machine) => all.GetValue(machine, _ => new Pins(machine));

        public Pin this[string name] => pins.TryGetValue(name, out var pin) ? pin : pins[name] = new Pin(name, clock, chip);

        public Signal Signal(string name) => signals.TryGetValue(name, out var signal) ? signal : signals[name] = new Signal(name);

        public Signal Function(string pin, uint number) =>
            Functions.TryGetValue($"{pin}/{number}", out var name) ? Signal(name) : new Signal($"AF{number}") { CarriesBytes = true };

        private Pins(IMachine machine) => (clock, chip) = (Clock.Of(machine), Chip.Of(machine));

        private static Dictionary<string, string> Parse(string table)
        {
            var (functions, signal) = (new Dictionary<string, string>(), "");
            foreach(var word in table.Split((char[])null, StringSplitOptions.RemoveEmptyEntries))
            {
                if(word.Contains('/'))
                {
                    functions[word] = signal;
                }
                else
                {
                    signal = word;
                }
            }
            return functions;
        }

        private readonly Clock clock;
        private readonly Chip chip;
        private readonly Dictionary<string, Pin> pins = new Dictionary<string, Pin>();
        private readonly Dictionary<string, Signal> signals = new Dictionary<string, Signal>();

        private static readonly ConditionalWeakTable<IMachine, Pins> all = new ConditionalWeakTable<IMachine, Pins>();

        // Each signal, and then its pins with the numbers of their alternate functions.
        private static readonly Dictionary<string, string> Functions = Parse(@"
            USART1_TX PA9/7 PB6/7   USART1_RX PA10/7 PB7/7
            USART2_TX PA2/7 PD5/7   USART2_RX PA3/7 PD6/7
            USART6_TX PA11/8 PC6/8  USART6_RX PA12/8 PC7/8
            SPI1_NSS PA4/5 PA15/5   SPI1_SCK PA5/5 PB3/5          SPI1_MISO PA6/5 PB4/5   SPI1_MOSI PA7/5 PB5/5
            SPI2_NSS PB9/5 PB12/5   SPI2_SCK PB10/5 PB13/5 PD3/5  SPI2_MISO PB14/5 PC2/5  SPI2_MOSI PB15/5 PC3/5
            SPI3_NSS PA4/6 PA15/6   SPI3_SCK PB3/6 PC10/6         SPI3_MISO PB4/6 PC11/6  SPI3_MOSI PB5/6 PC12/6 PD6/5
            SPI4_NSS PE4/5 PE11/5   SPI4_SCK PE2/5 PE12/5         SPI4_MISO PE5/5 PE13/5  SPI4_MOSI PE6/5 PE14/5
            I2C1_SCL PB6/4 PB8/4    I2C1_SDA PB7/4 PB9/4
            I2C2_SCL PB10/4         I2C2_SDA PB3/9 PB11/4
            I2C3_SCL PA8/4          I2C3_SDA PB4/9 PB8/9 PC9/4
            TIM1_CH1 PA8/1 PE9/1    TIM1_CH2 PA9/1 PE11/1  TIM1_CH3 PA10/1 PE13/1  TIM1_CH4 PA11/1 PE14/1
            TIM1_CH1N PA7/1 PB13/1 PE8/1  TIM1_CH2N PB0/1 PB14/1 PE10/1  TIM1_CH3N PB1/1 PB15/1 PE12/1
            TIM2_CH1 PA0/1 PA5/1 PA15/1   TIM2_CH2 PA1/1 PB3/1  TIM2_CH3 PA2/1 PB10/1  TIM2_CH4 PA3/1 PB11/1
            TIM3_CH1 PA6/2 PB4/2 PC6/2    TIM3_CH2 PA7/2 PB5/2 PC7/2  TIM3_CH3 PB0/2 PC8/2  TIM3_CH4 PB1/2 PC9/2
            TIM4_CH1 PB6/2 PD12/2   TIM4_CH2 PB7/2 PD13/2  TIM4_CH3 PB8/2 PD14/2  TIM4_CH4 PB9/2 PD15/2
            TIM5_CH1 PA0/2          TIM5_CH2 PA1/2         TIM5_CH3 PA2/2         TIM5_CH4 PA3/2
            TIM9_CH1 PA2/3 PE5/3    TIM9_CH2 PA3/3 PE6/3   TIM10_CH1 PB8/3        TIM11_CH1 PB9/3");
    }

    // Its level is the chip's, or else the test's, or else a resistor's. With none of them it floats.
    public sealed class Pin
    {
        public Pin(string name, Clock clock, Chip chip) => (Name, this.clock, this.chip) = (name, clock, chip);

        public void Configure(bool? output, Signal function, bool isOpenDrain, bool? pull, bool isAnalog)
        {
            if(function != Function)
            {
                if(Function != null)
                {
                    Function.RoutedPins--;
                    Function.Changed -= Settle;
                }
                if(function != null)
                {
                    function.RoutedPins++;
                    function.Changed += Settle;
                }
            }
            (this.output, Function, this.isOpenDrain, this.pull, this.isAnalog) = (output, function, isOpenDrain, pull, isAnalog);
            Settle();
        }

        public void Drive(bool? level)
        {
            (driven, Volts) = (level, null);
            Settle();
        }

        public string Name { get; }

        public bool? Level { get; private set; }

        // What the chip's input stage makes of it.
        public bool ReadsHigh { get; private set; }

        public Signal Function { get; private set; }

        public bool HasBoardPullUp { get; set; }

        public double? Volts { get; set; }

        public Queue<(long Ps, bool? Level)> Edges { get; } = new Queue<(long, bool?)>();

        // The time of the last edge that is no longer kept.
        public long ForgottenPs { get; private set; } = -1;

        public event Action<Pin> Changed;

        private void Settle(bool _ = false)
        {
            var own = output ?? Function?.Level;
            own = own == true && isOpenDrain ? null : own;
            if(own != null && driven == !own && !isOpenDrain)
            {
                chip.Note($"the firmware and the test drive {Name} against each other");
            }
            var level = own ?? driven ?? (HasBoardPullUp ? true : pull);
            var readsHigh = level == true && !isAnalog;
            if(level == Level && readsHigh == ReadsHigh)
            {
                return;
            }
            if(level != Level)
            {
                ForgottenPs = Edges.Count == MostEdges ? Edges.Dequeue().Ps : ForgottenPs;
                Edges.Enqueue((clock.NowPs, level));
            }
            var inputChanged = readsHigh != ReadsHigh;
            (Level, ReadsHigh) = (level, readsHigh);
            Changed?.Invoke(this);
            if(inputChanged)
            {
                Function?.Input?.Invoke(readsHigh);
            }
        }

        private bool? output, pull, driven;
        private bool isOpenDrain, isAnalog;

        private readonly Clock clock;
        private readonly Chip chip;

        private const int MostEdges = 65536;
    }
}
