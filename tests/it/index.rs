//! Releases that are read where they are published, against servers on loopback.

pub mod server;
