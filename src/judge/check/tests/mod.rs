//! Shapes of library that are too large to keep as fixtures, and properties of the rules.

mod build;
mod gaps;
mod properties;
mod recorded;
mod scope;
