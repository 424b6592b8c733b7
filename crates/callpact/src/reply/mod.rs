//! Reading a provider's whole response, or its stream.
