mod muting;
pub mod outcomes;
mod pointers;
mod quality;
pub mod quotations;
