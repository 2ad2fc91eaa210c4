// Cache misses through Rust's vectors, slices and boxes. `vectors CASE` runs one for 0.8 s.
// A hot line's comment gives the case, then the name, type and field of the access that misses there.
use std::time::{Duration, Instant};

// 96 MiB of 64-byte records, which is more than a last-level cache holds.
const RECORDS: usize = 3 << 19;
const VISITS: usize = 50_000;

// As std::hint::black_box, which Debian 12's compiler lacks. A kernel that is passed through it keeps its arguments.
fn opaque<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

fn repeat(work: impl Fn(usize) -> u64) -> ! {
    let end = Instant::now() + Duration::from_millis(800);
    let mut seed = 0;
    while Instant::now() < end {
        opaque(work(seed));
        seed += VISITS;
    }
    std::process::exit(0) // Freeing the data would be measured too.
}

// Arithmetic, so that choosing a record reads no memory.
fn scatter(key: usize, count: usize) -> usize {
    let key = (key as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let key = (key ^ (key >> 32)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (((key >> 32) * count as u64) >> 32) as usize
}

#[derive(Clone)]
struct Cell {
    _neighbours: [u64; 7],
    heat: u64,
}

struct Grid {
    cells: Vec<Cell>,
}

impl Grid {
    #[inline(never)]
    fn probe(&self, seed: usize) -> u64 {
        let mut sum = 0;
        for key in seed..seed + VISITS {
            let at = scatter(key, self.cells.len());
            sum += self.cells[at].heat; // names vec: self.cells Cell heat
        }
        sum
    }
}

fn run_vec() -> ! {
    let cell = Cell {
        _neighbours: [1; 7],
        heat: 2,
    };
    let grid = Grid {
        cells: vec![cell; RECORDS],
    };
    repeat(|seed| opaque(Grid::probe as fn(&Grid, usize) -> u64)(&grid, seed))
}

#[derive(Clone)]
struct Order {
    _address: [u64; 39],
    cents: u64,
}

#[inline(never)]
fn turnover(orders: &[Order]) -> u64 {
    let mut sum = 0;
    for order in orders {
        sum += order.cents; // names slice: orders Order cents
    }
    sum
}

fn run_slice() -> ! {
    let order = Order {
        _address: [1; 39],
        cents: 2,
    };
    let orders = vec![order; 400_000];
    repeat(|_| opaque(turnover as fn(&[Order]) -> u64)(&orders))
}

#[derive(Clone)]
struct Widget {
    _outline: [u64; 18],
    area: u64,
}

#[inline(never)]
fn total_area(widgets: &[Box<Widget>], first: usize) -> u64 {
    let mut sum = 0;
    for i in first..first + VISITS {
        sum += widgets[i].area; // names boxed: widgets[] Widget area
    }
    sum
}

fn run_boxed() -> ! {
    let widget = Widget {
        _outline: [1; 18],
        area: 2,
    };
    let mut widgets = vec![Box::new(widget); 14 * VISITS];
    for i in 1..widgets.len() {
        widgets.swap(i, scatter(i, i));
    }
    let kernel = opaque(total_area as fn(&[Box<Widget>], usize) -> u64);
    repeat(|seed| kernel(&widgets, seed % widgets.len()))
}

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("vec") => run_vec(),
        Some("slice") => run_slice(),
        Some("boxed") => run_boxed(),
        _ => {
            eprintln!("usage: vectors CASE");
            std::process::exit(2)
        }
    }
}
