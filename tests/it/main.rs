//! Tests that drive the program and the library as users do. One binary, since each one links slowly.

mod architecture;
mod build_dir;
mod bundler;
mod bundler_by_tool;
mod cli;
mod crafted;
mod damage;
mod diff;
mod driver;
mod examples;
mod extract;
mod fields;
mod formats;
mod init;
#[cfg(unix)]
mod integrations;
mod limits;
mod listing;
mod mutations;
mod packages;
mod packages_by_tools;
mod policy;
mod regressions;
mod reports;
mod rules;
mod schema;
mod stored;
mod support;
