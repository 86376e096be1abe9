use std::{panic, sync::mpsc, thread};

struct Guard(mpsc::Sender<u64>);

impl Drop for Guard {
    fn drop(&mut self) {
        self.0.send(1).unwrap();
    }
}

#[inline(never)]
fn risky(n: u64, dropped: mpsc::Sender<u64>) -> u64 {
    let _guard = Guard(dropped);
    if n % 3 == 0 {
        panic!("{} is a multiple of three", n);
    }
    n * n
}

fn main() {
    let (sender, dropped) = mpsc::channel();
    let spawn = |first: u64| {
        let sender = sender.clone();
        thread::spawn(move || {
            let attempt = |n| panic::catch_unwind(panic::AssertUnwindSafe(|| risky(n, sender.clone())));
            (first..first + 30).filter_map(|n| attempt(n).ok()).sum::<u64>()
        })
    };
    let threads: Vec<_> = (0..4).map(|i| spawn(i * 100)).collect();
    for thread in threads {
        println!("{}", thread.join().unwrap());
    }
    println!("{}", dropped.try_iter().sum::<u64>());
    panic!("and one that nobody catches");
}
