//! Tests that drive the program and the library as users do. One binary, since each one links slowly.

mod cli;
mod driver;
#[cfg(unix)]
mod integrations;
mod listing;
mod packages;
mod packages_by_tools;
mod reports;
mod rules;
mod schema;
mod support;
