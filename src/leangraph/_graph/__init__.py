"""The Graph implementation. Every rule about what may be stored is here."""
