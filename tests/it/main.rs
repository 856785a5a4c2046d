//! Tests that drive the program and the library as users do. One binary, since each one links slowly.

#[cfg(unix)]
mod integrations;
mod driver;
mod packages;
mod packages_by_tools;
mod rules;
mod cli;
mod listing;
mod packages;
mod packages_by_tools;
mod reports;
mod schema;
mod support;
