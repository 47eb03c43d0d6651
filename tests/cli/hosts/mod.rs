mod adapters;
mod channels;
mod history;
mod install;
mod reports;
mod setup;
