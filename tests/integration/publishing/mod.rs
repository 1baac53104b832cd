//! A repository serves at every moment: under readers, rival writers, kills and a full disk.

mod content;
mod damage;
mod interruptions;
mod readers;
mod recovering;
mod verifying;
