! Counts two events with the hwcounters module.
!
!   gfortran $(pkg-config --variable=fortranmodule hwcounters) count.f90 \
!     $(pkg-config --libs hwcounters) -o count
program count
  use hwcounters
  implicit none
  character(len=20), parameter :: names(2) = [character(len=20) :: "OS_TASK_CLOCK", "OS_PAGE_FAULTS"]
  integer(c_long_long) :: values(size(names))
  real, allocatable :: matrix(:, :)
  integer(c_int) :: set = PAPI_NULL
  integer :: i

  call check(PAPI_library_init(PAPI_VER_CURRENT))
  call check(PAPI_create_eventset(set))
  do i = 1, size(names)
    call check(PAPI_add_named_event(set, names(i)))
  end do

  call check(PAPI_start(set))
  allocate (matrix(400, 400))
  call random_number(matrix)
  matrix = matmul(matrix, matrix)
  call check(PAPI_stop(set, values))

  print "(a, i14)", (names(i), values(i), i=1, size(names))
  call PAPI_shutdown()

contains

  subroutine check(code)
    integer(c_int), intent(in) :: code
    if (code >= PAPI_OK) return
    print "(a)", hwcounters_last_error()
    stop 1
  end subroutine

end program
