package statewell

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"slices"
	"strings"
)

// tlsFromEnvironment returns nil for plain text.
func tlsFromEnvironment() (*tls.Config, error) {
	ca := os.Getenv("STATEWELL_TLS_CA")
	cert, key := os.Getenv("STATEWELL_TLS_CLIENT_CERT"), os.Getenv("STATEWELL_TLS_CLIENT_KEY")
	off := slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(os.Getenv("STATEWELL_TLS")))
	if off && ca+cert+key == "" {
		return nil, nil
	}
	config := &tls.Config{}
	if ca != "" {
		pem, err := os.ReadFile(ca)
		if err != nil {
			return nil, invalid("cannot read STATEWELL_TLS_CA: %v", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, invalid("STATEWELL_TLS_CA, %q, has no certificate in PEM format", ca)
		}
	}
	if cert+key != "" {
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return nil, invalid("mutual TLS needs STATEWELL_TLS_CLIENT_CERT and STATEWELL_TLS_CLIENT_KEY: %v", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
