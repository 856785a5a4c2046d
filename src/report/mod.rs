//! Renders inventories and reports.
