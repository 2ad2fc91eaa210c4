! Cache misses through Fortran's arrays. `arrays CASE` runs one for 0.8 s.
! A hot line's comment gives the case, then the name, type and field of the access that misses there.
module kernels
  use, intrinsic :: iso_fortran_env, only: int64, real64
  implicit none
  type particle
    real(real64) :: position(3), charge, velocity(3), history(33)
  end type
  type(particle), allocatable :: particles(:)
contains

  ! Both walks go along a row, so each element is on a line of its own.
  real(real64) function sum_assumed(matrix, row) result(total)
    real(real64), intent(in) :: matrix(:, :)
    integer, intent(in) :: row
    integer :: j
    total = 0
    do j = 1, size(matrix, 2)
      total = total + matrix(row, j)  ! names assumed: matrix real(kind=8) -
    end do
  end function

  real(real64) function sum_explicit(grid, rows, columns, row) result(total)
    integer, intent(in) :: rows, columns, row
    real(real64), intent(in) :: grid(rows, columns)
    integer :: j
    total = 0
    do j = 1, columns
      total = total + grid(row, j)  ! names explicit: grid real(kind=8) -
    end do
  end function

  real(real64) function sum_charges() result(total)
    integer :: i
    total = 0
    do i = 1, size(particles)
      total = total + particles(i)%charge  ! names module: particles particle charge
    end do
  end function
end module

! Calls through pointers keep the kernels from being inlined or specialised.
module calls
  use kernels
  implicit none
  procedure(sum_assumed), pointer :: assumed => sum_assumed
  procedure(sum_explicit), pointer :: explicit => sum_explicit
  procedure(sum_charges), pointer :: charges => sum_charges
end module

program arrays
  use, intrinsic :: iso_fortran_env, only: error_unit
  use calls
  implicit none
  integer, parameter :: rows = 200, columns = 80000
  real(real64), allocatable :: values(:, :)
  real(real64), volatile :: answer
  character(32) :: name
  integer(int64) :: start, now, rate
  integer :: row

  call get_command_argument(1, name)
  select case (name)
  case ('assumed', 'explicit')
    allocate (values(rows, columns), source=1.0_real64)
  case ('module')
    allocate (particles(400000), source=particle(1, 1, 1, 1))
  case default
    write (error_unit, '(a)') 'usage: arrays CASE'
    stop 2
  end select

  call system_clock(start, rate)
  row = 1
  do
    ! The next row is on other lines than this one.
    row = mod(row + 56, rows) + 1
    if (name == 'assumed') answer = assumed(values, row)
    if (name == 'explicit') answer = explicit(values, rows, columns, row)
    if (name == 'module') answer = charges()
    call system_clock(now)
    if (10 * (now - start) >= 8 * rate) exit
  end do
end program
