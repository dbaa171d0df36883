// What each Cortex-M has. Renode gives nearly all of it to all of them.
using Antmicro.Renode.Peripherals.CPU;

namespace Facehil
{
    public sealed class Architecture
    {
        public static Architecture Of(CortexM cpu) => new Architecture { model = cpu.Model.Replace("cortex-", "").TrimEnd('f', '+') };

        public bool IsV6 => model is "m0" or "m1";

        public bool IsBaseline => IsV6 || model == "m23";

        public bool HasDspAndFpu => !IsBaseline && model != "m3";

        public bool HasVectors => model is "m55" or "m85";

        public bool HasCaches => HasVectors || model == "m7";

        public bool HasDoubles => HasCaches;

        public bool HasFpv5 => HasDspAndFpu && model != "m4";

        private string model;
    }
}
