! Slow Fortran beside its fix. bench/diagnoses.py gives the command line and the meaning of the marks.
module kernels
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
  implicit none
  integer, parameter :: cells = 1024
  real(real64), parameter :: depth = 37
contains

  subroutine flow_by_rows(matrix, x, y)
    real(real64), intent(in) :: matrix(:, :), x(:)
    real(real64), intent(inout) :: y(:)
    integer :: i, j
    do i = 1, size(matrix, 1)
      do j = 1, size(matrix, 2)
        y(i) = y(i) + matrix(i, j) * x(j)  ! here row-order
      end do
    end do
  end subroutine

  subroutine flow_by_columns(matrix, x, y)
    real(real64), intent(in) :: matrix(:, :), x(:)
    real(real64), intent(inout) :: y(:)
    integer :: i, j
    do j = 1, size(matrix, 2)
      do i = 1, size(matrix, 1)
        y(i) = y(i) + matrix(i, j) * x(j)  ! here row-order
      end do
    end do
  end subroutine

  subroutine relax_double(field, forcing, columns)
    integer, intent(in) :: columns
    real(real64), intent(inout) :: field(cells, columns)
    real(real64), intent(in) :: forcing(cells, columns)
    field = 0.5_real64 * field + forcing  ! here ocean-layers
  end subroutine

  subroutine relax_single(field, forcing, columns)
    integer, intent(in) :: columns
    real(real32), intent(inout) :: field(cells, columns)
    real(real32), intent(in) :: forcing(cells, columns)
    field = 0.5_real32 * field + forcing  ! here ocean-layers
  end subroutine

  subroutine slope_dividing(height, slope, dx)
    real(real64), intent(in) :: height(0:cells + 1), dx
    real(real64), intent(out) :: slope(cells)
    integer :: i
    do i = 1, cells
      slope(i) = (height(i + 1) - height(i - 1)) / (2 * dx) + height(i) / dx / depth  ! here gradient
    end do
  end subroutine

  subroutine slope_multiplying(height, slope, dx)
    real(real64), intent(in) :: height(0:cells + 1), dx
    real(real64), intent(out) :: slope(cells)
    real(real64) :: per_step, per_area
    integer :: i
    per_step = 1 / (2 * dx)
    per_area = 1 / (dx * depth)
    do i = 1, cells
      slope(i) = (height(i + 1) - height(i - 1)) * per_step + height(i) * per_area  ! here gradient
    end do
  end subroutine

  ! An array of assumed shape may have any stride, so it is read an element at a time.
  subroutine cool_any_shape(heat, air)
    real(real32), intent(inout) :: heat(:)
    real(real32), intent(in) :: air(:)
    heat = heat + 0.1 * (air - heat) * (1 + 0.01 * air)  ! here assumed-shape
  end subroutine

  subroutine cool_contiguous(heat, air)
    real(real32), intent(inout) :: heat(cells)
    real(real32), intent(in) :: air(cells)
    heat = heat + 0.1 * (air - heat) * (1 + 0.01 * air)  ! here assumed-shape
  end subroutine

  ! Stands for the rest of a program, which no fix touches.
  subroutine other_work(seed, rounds)
    integer(int64), intent(inout) :: seed
    integer, intent(in) :: rounds
    integer :: round
    do round = 1, rounds
      seed = ieor(seed, ishft(seed, 7))
      seed = ieor(seed, ishft(seed, -9))
    end do
  end subroutine
end module

module cases
  use kernels
  implicit none
  character(*), parameter :: names(4) = [character(13) :: 'row-order', 'ocean-layers', 'gradient', 'assumed-shape']
  character(*), parameter :: mechanisms(4) = [character(11) :: 'strided', 'bandwidth', 'division', 'scalar-loop']
  integer, parameter :: layers = 16, layer_columns = 384
  real(real64), allocatable :: a(:, :, :), b(:, :, :), x(:), y(:)
  real(real32), allocatable :: short_a(:, :, :), short_b(:, :, :), heat(:), air(:)
  real(real64) :: dx = 0.3_real64
  integer(int64) :: seed = 1
  integer :: layer = 1
  ! Calls through pointers keep the kernels from being inlined or specialised.
  procedure(flow_by_rows), pointer :: flow => flow_by_columns
  procedure(slope_dividing), pointer :: slope => slope_multiplying
  procedure(cool_any_shape), pointer :: cool => cool_any_shape
contains

  subroutine prepare(name, slow)
    character(*), intent(in) :: name
    logical, intent(in) :: slow
    if (slow) flow => flow_by_rows
    if (slow) slope => slope_dividing
    allocate (x(6000), y(6000), source=1.0_real64)
    allocate (heat(cells), air(cells), source=20.0)
    if (name == 'row-order') allocate (a(150, 6000, 8), source=1.0_real64)
    if (name /= 'ocean-layers') return
    if (slow) then
      allocate (a(cells, layer_columns, layers), b(cells, layer_columns, layers), source=1.0_real64)
    else
      allocate (short_a(cells, layer_columns, layers), short_b(cells, layer_columns, layers), source=1.0)
    end if
  end subroutine

  subroutine run_unit(name, slow)
    character(*), intent(in) :: name
    logical, intent(in) :: slow
    integer :: i
    select case (name)
    case ('row-order')
      layer = mod(layer, size(a, 3)) + 1
      call flow(a(:, :, layer), x, y)
    case ('ocean-layers')
      do i = 1, 4
        layer = mod(layer, layers) + 1
        if (slow) call relax_double(a(:, :, layer), b(:, :, layer), layer_columns)
        if (.not. slow) call relax_single(short_a(:, :, layer), short_b(:, :, layer), layer_columns)
      end do
    case ('gradient')
      do i = 1, 1200
        call slope(x, y, dx)
      end do
    case ('assumed-shape')
      do i = 1, 1200
        if (slow) call cool(heat, air)
        if (.not. slow) call cool_contiguous(heat, air)
      end do
      call other_work(seed, 400000)
    end select
  end subroutine
end module

program clinic
  use, intrinsic :: iso_c_binding, only: c_int
  use, intrinsic :: iso_fortran_env, only: error_unit
  use cases
  implicit none
  interface
    integer(c_int) function usleep(microseconds) bind(c)
      import :: c_int
      integer(c_int), value :: microseconds
    end function
  end interface
  character(32) :: name, version, argument
  integer(int64) :: launch, now, rate
  real(real64) :: seconds, start, finish
  integer :: i, units, start_ms

  call system_clock(launch, rate)
  if (command_argument_count() == 0) then
    print '(a, 1x, a)', (trim(names(i)), trim(mechanisms(i)), i=1, size(names))
    stop
  end if
  call get_command_argument(1, name)
  call get_command_argument(2, version)
  if (command_argument_count() < 3 .or. all(names /= name) .or. (version /= 'slow' .and. version /= 'fixed')) then
    write (error_unit, '(a)') 'usage: cases [NAME slow|fixed SECONDS [START_MS]]'
    stop 2
  end if
  call get_command_argument(3, argument)
  read (argument, *) seconds
  call prepare(name, version == 'slow')
  call run_unit(name, version == 'slow')
  if (command_argument_count() > 3) then
    call get_command_argument(4, argument)
    read (argument, *) start_ms
    call system_clock(now)
    i = usleep(int(max(0_int64, 1000 * (start_ms - 1000 * (now - launch) / rate)), c_int))
  end if

  call cpu_time(start)
  units = 0
  do
    call run_unit(name, version == 'slow')
    units = units + 1
    call cpu_time(finish)
    if (finish - start >= seconds) exit
  end do
  print '(f11.9)', (finish - start) / units
end program
