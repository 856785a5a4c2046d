//! Tests that drive the program and the library as users do. One binary, since each one links slowly.

mod build_dir;
mod bundler;
mod bundler_by_tool;
mod cli;
mod diff;
mod driver;
mod extract;
mod init;
#[cfg(unix)]
mod integrations;
mod listing;
mod packages;
mod packages_by_tools;
mod policy;
mod reports;
mod rules;
mod schema;
mod stored;
mod support;
