// Writes a trace. docs/timing.md gives the format.
//
// It is Renode's own binary trace. The stock writer drops the data addresses of wide LDM, STM, LDRD and STRD,
// and of everything after them in a block, and it marks no exceptions; hence this one.
using System;
using System.IO;
using System.Numerics;
using System.Runtime.CompilerServices;
using System.Text;
using Antmicro.Renode.Exceptions;

namespace Facehil
{
    public sealed class TraceFile
    {
        public TraceFile(string path)
        {
            try
            {
                file = new FileStream(path, FileMode.Truncate, FileAccess.Write, FileShare.Read, 0);
            }
            catch(Exception error) when(error is IOException || error is UnauthorizedAccessException)
            {
                throw new RecoverableException(error.Message);
            }
            usedBytes = Encoding.ASCII.GetBytes(Header, 0, Header.Length, buffer, 0);
        }

        // A record stays open until the next begins, since a return or a sleep is only seen afterwards.
        public void BeginRecord(uint pc, uint opcode, uint sizeBytes)
        {
            CloseRecord();
            Unsafe.WriteUnaligned(ref buffer[usedBytes], pc);
            buffer[usedBytes + 4] = (byte)sizeBytes;
            Unsafe.WriteUnaligned(ref buffer[usedBytes + 5], sizeBytes == 4 ? BitOperations.RotateLeft(opcode, 16) : opcode);
            usedBytes += 5 + (int)sizeBytes;
            HasRecord = true;
        }

        public void Append(byte operation, ulong first, ulong second, ulong third)
        {
            buffer[usedBytes] = MemoryAccessEntry;
            buffer[usedBytes + 1] = operation;
            Unsafe.WriteUnaligned(ref buffer[usedBytes + 2], first);
            Unsafe.WriteUnaligned(ref buffer[usedBytes + 10], second);
            Unsafe.WriteUnaligned(ref buffer[usedBytes + 18], third);
            usedBytes += 26;
        }

        // An exception on the CPU's thread would end Renode, so the first failure waits for Close.
        public void Fail(string reason) => failure ??= reason;

        public void Close()
        {
            CloseRecord();
            Flush();
            file.Dispose();
            if(failure != null)
            {
                throw new RecoverableException($"Could not record the trace: {failure}");
            }
        }

        public bool HasRecord { get; private set; }

        // Our own operations, beside those of Renode's MemoryOperation.
        public const byte ExceptionEntry = 0x80, ExceptionReturn = 0x81, Division = 0x82, SkippedDivision = 0x83;
        public const byte Sleep = 0x84, InsideItBlock = 0x85;

        private void CloseRecord()
        {
            if(!HasRecord)
            {
                return;
            }
            buffer[usedBytes++] = 0;
            if(usedBytes > buffer.Length / 2)
            {
                Flush();
            }
        }

        private void Flush()
        {
            try
            {
                if(failure == null)
                {
                    file.Write(buffer, 0, usedBytes);
                }
            }
            catch(IOException error)
            {
                Fail(error.Message);
            }
            usedBytes = 0;
        }

        private string failure;
        private int usedBytes;

        private readonly FileStream file;
        private readonly byte[] buffer = new byte[1 << 18];

        private const string Header = "ReTrace\u0004\u0004\u0001\u0000\u000Fthumb cortex-m4";
        private const byte MemoryAccessEntry = 1;
    }
}
