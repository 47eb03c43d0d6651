mod index;
mod meaning;
mod queries;
