mod blocked;
mod commands;
mod decisions;
mod exactly_once;
mod hooks_and_import;
mod import;
mod mayhem;
mod mutations;
