// Slow Rust beside its fix. bench/diagnoses.py gives the command line and the meaning of the marks.
use std::cmp::Ordering;
use std::os::raw::c_long;
use std::time::{Duration, Instant};

type Unit = Box<dyn FnMut() -> u64>;

// As std::hint::black_box, which Debian 12's compiler lacks.
fn opaque<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

fn random_numbers(count: usize, limit: u64, mut state: u64) -> Vec<u32> {
    let mut next = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        (((state >> 32) * limit) >> 32) as u32
    };
    (0..count).map(|_| next()).collect()
}

#[inline(never)]
fn spread(window: &mut [u32]) -> u64 {
    u64::from(window[0].abs_diff(window[window.len() - 1]))
}

#[inline(never)]
fn spread_of_copies(samples: &[u32], width: usize) -> u64 {
    let mut total = 0;
    for window in samples.windows(width) {
        let mut copy = window.to_vec(); // here window-copies
        total += opaque(spread as fn(&mut [u32]) -> u64)(&mut copy);
    } // here window-copies
    total
}

#[inline(never)]
fn spread_in_one_buffer(samples: &[u32], width: usize) -> u64 {
    let mut total = 0;
    let mut copy = vec![0; width];
    for window in samples.windows(width) {
        copy.copy_from_slice(window); // here window-copies
        total += opaque(spread as fn(&mut [u32]) -> u64)(&mut copy);
    }
    total
}

fn window_copies(slow: bool) -> Unit {
    let samples = random_numbers(60_000, 1000, 1);
    let kernel = if slow {
        spread_of_copies
    } else {
        spread_in_one_buffer
    };
    Box::new(move || kernel(&samples, opaque(12)))
}

#[inline(never)]
fn common_by_matching(left: &[u32], right: &[u32]) -> u64 {
    let (mut i, mut j, mut common) = (0, 0, 0);
    while i < left.len() && j < right.len() {
        let order = left[i].cmp(&right[j]); // here posting-lists
        match order {
            Ordering::Less => i += 1, // here posting-lists
            Ordering::Greater => j += 1,
            Ordering::Equal => (i, j, common) = (i + 1, j + 1, common + 1),
        }
    }
    common
}

#[inline(never)]
fn common_by_arithmetic(left: &[u32], right: &[u32]) -> u64 {
    let (mut i, mut j, mut common) = (0, 0, 0);
    while i < left.len() && j < right.len() {
        let (a, b) = (left[i], right[j]);
        common += u64::from(a == b); // here posting-lists
        i += usize::from(a <= b);
        j += usize::from(b <= a);
    }
    common
}

fn posting_lists(slow: bool) -> Unit {
    let [left, right] = [1, 2].map(|seed| {
        let mut document = 0;
        let mut list = random_numbers(150_000, 8, seed);
        for gap in &mut list {
            document += *gap + 1;
            *gap = document;
        }
        list
    });
    let kernel = if slow {
        common_by_matching
    } else {
        common_by_arithmetic
    };
    Box::new(move || kernel(&left, &right))
}

#[inline(never)]
fn present_value(payments: &[f64], discount: f64) -> f64 {
    let mut value = 0.0;
    for payment in payments.iter().rev() {
        value = value * discount + payment; // here cash-flows
    }
    value
}

// The number of payments is a multiple of four.
#[inline(never)]
fn present_value_in_four(payments: &[f64], discount: f64) -> f64 {
    let mut values = [0.0; 4];
    let step = discount.powi(4);
    for four in payments.rchunks_exact(4) {
        for (value, payment) in values.iter_mut().zip(four) {
            *value = *value * step + payment; // here cash-flows
        }
    }
    values[0] + discount * (values[1] + discount * (values[2] + discount * values[3]))
}

fn cash_flows(slow: bool) -> Unit {
    let cents = random_numbers(3600, 5000, 1);
    let payments: Vec<f64> = cents.into_iter().map(f64::from).collect();
    let kernel = if slow {
        present_value
    } else {
        present_value_in_four
    };
    Box::new(move || kernel(&payments, opaque(0.999)) as u64)
}

#[inline(never)]
fn total_of<I: Iterator<Item = u32> + ?Sized>(rows: &mut I) -> u64 {
    let mut total = 0;
    for row in rows {
        total += u64::from(row); // here boxed-rows
    }
    total
}

fn boxed_rows(slow: bool) -> Unit {
    let column = random_numbers(4000, 1000, 1);
    Box::new(move || {
        let mut rows = column.iter().map(|cents| cents * 3 + 1); // here boxed-rows
        if slow {
            opaque(total_of as fn(&mut _) -> u64)(&mut rows as &mut dyn Iterator<Item = u32>)
        } else {
            total_of(&mut rows)
        }
    })
}

#[derive(Clone)]
struct Player {
    score: u32,
    _inventory: [u32; 31],
}

#[inline(never)]
fn total_score(players: &[Player]) -> u64 {
    let mut total = 0;
    for player in players {
        total += u64::from(player.score); // here league-table
    }
    total
}

#[inline(never)]
fn total_of_scores(scores: &[u32]) -> u64 {
    scores.iter().map(|&score| u64::from(score)).sum() // here league-table
}

fn league_table(slow: bool) -> Unit {
    fn by_league<T: Clone + 'static>(entry: T, total: fn(&[T]) -> u64) -> Unit {
        let leagues = vec![vec![entry; 100_000]; 8];
        let mut turn = 0;
        Box::new(move || {
            turn += 1;
            total(&leagues[turn % leagues.len()])
        })
    }
    let player = Player {
        score: 7,
        _inventory: [1; 31],
    };
    if slow {
        by_league(player, total_score)
    } else {
        by_league(player.score, total_of_scores)
    }
}

// Stands for the rest of a program, which no fix touches.
#[inline(never)]
fn other_work(seed: u64, rounds: u64) -> u64 {
    (0..rounds).fold(seed, |hash, round| {
        (hash.rotate_left(5) ^ round).wrapping_mul(9)
    })
}

// The name, the mechanisms, the set-up, and the calls and rounds of other work in a unit.
type Case = (&'static str, &'static str, fn(bool) -> Unit, u32, u64);
const CASES: [Case; 5] = [
    ("window-copies", "allocation", window_copies, 2, 0),
    ("posting-lists", "unpredictable-branch", posting_lists, 1, 0),
    ("cash-flows", "dependency-chain", cash_flows, 120, 1_200_000),
    ("boxed-rows", "call-overhead", boxed_rows, 300, 0),
    ("league-table", "sparse-fields", league_table, 2, 600_000),
];

fn cpu_seconds() -> f64 {
    extern "C" {
        fn clock() -> c_long;
    }
    unsafe { clock() as f64 / 1e6 }
}

fn main() {
    let launch = Instant::now();
    let args: Vec<String> = std::env::args().collect();
    if args.len() == 1 {
        for (name, mechanisms, ..) in CASES {
            println!("{name} {mechanisms}");
        }
        return;
    }
    let &(_, _, prepare, calls, other_rounds) = match CASES.iter().find(|case| case.0 == args[1]) {
        Some(case) if args.len() > 3 && (args[2] == "slow" || args[2] == "fixed") => case,
        _ => {
            eprintln!("usage: {} [NAME slow|fixed SECONDS [START_MS]]", args[0]);
            std::process::exit(2)
        }
    };
    let seconds: f64 = args[3].parse().expect("SECONDS must be a number");
    let mut unit = prepare(args[2] == "slow");
    let mut run_unit = || {
        let result = (0..calls).fold(0, |all, _| all ^ unit());
        opaque(other_work(result, other_rounds));
    };
    run_unit();
    if let Some(start_ms) = args.get(4) {
        let delay =
            Duration::from_millis(start_ms.parse().expect("START_MS must be a whole number"));
        std::thread::sleep(delay.saturating_sub(launch.elapsed()));
    }

    let start = cpu_seconds();
    let mut units = 0;
    while units == 0 || cpu_seconds() - start < seconds {
        run_unit();
        units += 1;
    }
    println!("{:.9}", (cpu_seconds() - start) / f64::from(units));
    std::process::exit(0) // Freeing the data would be measured too.
}
