! Strings and constants, through the module and through the PAPIF subroutines.
program strings
  use hwcounters
  implicit none
  character(len=40) :: padded = "os_page_faults", name
  character(len=7) :: guarded(2) = "intact"
  character(len=200) :: symbol, long, short, note
  type(hwcounters_reading) :: readings(2)
  integer(c_long_long) :: values(2), memory(PAPIF_DMEM_MAXVAL)
  integer :: set = PAPI_NULL, code, check, number, flags = 0, handle

  call expect(1, PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT)
  call expect(2, PAPI_create_eventset(set) == PAPI_OK)
  call expect(3, PAPI_add_named_event(set, padded) == PAPI_OK)
  name = "OS_TASK_CLOCKWORK"
  call PAPIF_add_named_event(set, name(1:13), check)
  call expect(4, check == PAPI_OK)
  call expect(5, PAPI_add_named_event(set, "PAPI_TOT_CYCL") == PAPI_ENOEVNT)
  call expect(6, index(hwcounters_last_error(), "PAPI_TOT_CYC?") > 0)
  call expect(7, PAPI_strerror(PAPI_OK) == "No error")
  call expect(8, len(PAPI_strerror(1)) == 0)
  call expect(9, PAPI_query_named_event("") < 0)

  call expect(10, PAPI_start(set) == PAPI_OK)
  call PAPIF_stop(set, values, check)
  call expect(11, hwcounters_read(set, readings) == PAPI_OK)
  call expect(12, all(readings%count == values) .and. all(readings%status == HWCOUNTERS_EXACT))
  call expect(13, hwcounters_read(set, readings(1:1)) == PAPI_EBUF)

  call PAPIF_event_name_to_code("PAPI_L1_DCM  ", code, check)
  call expect(14, code == PAPI_L1_DCM)
  call expect(15, PAPI_event_code_to_name(PAPI_TOT_CYC, name) == PAPI_OK)
  call expect(16, name == "PAPI_TOT_CYC")
  call PAPIF_event_code_to_name(PAPI_TOT_INS, guarded(1), check)
  call expect(17, guarded(1) == "PAPI_TO" .and. guarded(2) == "intact")
  call PAPIF_get_event_info(PAPI_TLB_DM, symbol, long, short, number, note, flags, check)
  call expect(18, symbol == "PAPI_TLB_DM" .and. index(long, "TLB") > 0)
  call expect(19, index(symbol//long//short//note, achar(0)) == 0)

  call PAPIF_get_domain(set, number, PAPI_DOMAIN, check)
  call expect(20, number == PAPI_DOM_USER)
  call PAPIF_get_dmem_info(memory, check)
  call expect(21, memory(PAPIF_DMEM_PAGESIZE) >= 4096)
  call PAPIF_enum_dev_type(PAPI_DEV_TYPE_ENUM__CUDA, handle, check)
  call PAPIF_get_dev_type_attr(handle, PAPI_DEV_TYPE_ATTR__CHAR_NAME, number, name, check)
  call expect(22, name == "NVIDIA")
  call expect(23, index(hwcounters_version(), ".") > 0)

contains

  subroutine expect(number, condition)
    integer, intent(in) :: number
    logical, intent(in) :: condition
    if (condition) return
    print *, "check", number, "failed; last error: ", hwcounters_last_error()
    stop 1
  end subroutine

end program
