//! The command, run as a user runs it; a module for each topic.

mod compare;
mod data_files;
mod family;
mod many_rows;
mod problem_files;
mod real_libsvm;
mod tables;
mod training;
