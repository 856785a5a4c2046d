//! Tests that drive the program and the library as users do. One binary, since each one links slowly.

#[cfg(unix)]
mod integrations;
mod packages;
mod packages_by_tools;
mod driver;
mod rules;
mod support;
