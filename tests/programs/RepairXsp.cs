// Debian's xsp4 does not start on Debian's Mono: it names TLS types that Mono has since dropped.
// This writes a copy that finds empty ones here instead. Plain HTTP never calls them.
using System.IO;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;
using Mono.Cecil;

namespace Mono.Security.Protocol.Tls
{
    public enum SecurityProtocolType { Default }
    public delegate AsymmetricAlgorithm PrivateKeySelectionCallback(X509Certificate c, string host);
    public delegate bool CertificateValidationCallback(X509Certificate c, int[] errors);

    public class SslStreamBase : MemoryStream
    {
        public int CipherStrength { get; set; }
        public int KeyExchangeStrength { get; set; }
    }

    public class SslServerStream : SslStreamBase
    {
        public SslServerStream(Stream inner, X509Certificate certificate, bool ask, bool owns) { }
        public PrivateKeySelectionCallback PrivateKeyCertSelectionDelegate { get; set; }
        public CertificateValidationCallback ClientCertValidationDelegate { get; set; }
    }
}

class RepairXsp
{
    static void Main(string[] arguments)
    {
        var module = ModuleDefinition.ReadModule(arguments[0]);
        var here = AssemblyNameReference.Parse(typeof(RepairXsp).Assembly.FullName);
        module.AssemblyReferences.Add(here);
        foreach (var type in module.GetTypeReferences())
            if (type.Namespace == "Mono.Security.Protocol.Tls")
                type.Scope = here;
        module.Write(arguments[1]);
    }
}
