! The same regions as regions.c, under ROCTX's names, and then the other Fortran spellings.
program regions
  use hwcounters
  use, intrinsic :: iso_c_binding, only: c_int64_t
  implicit none
  character(len=20) :: padded = "inner"
  character(len=1) :: argument
  integer(c_int64_t) :: range
  integer :: status

  if (roctxRangePush("outer") /= 0) stop 1
  range = roctxRangeStart("range")
  if (roctxRangePush(padded) /= 1) stop 2
  call roctxMark("mark")
  if (roctxRangePop() /= 1) stop 3
  if (roctxRangePop() /= 0) stop 4
  call roctxRangeStop(range)

  call get_command_argument(1, argument)
  if (argument == " ") stop
  call hwcounters_region_push("ours")
  call hwcounters_region_pop(status)
  if (status /= 0) stop 5
  if (PAPI_hl_region_begin(padded) /= PAPI_OK) stop 6
  call PAPIF_hl_region_begin("classic", status)
  call PAPIF_hl_region_end("classic  ", status)
  if (status /= PAPI_OK) stop 7
  call hwcounters_region_end("inner")
  if (roctxRangePop() /= -1) stop 8
end program
