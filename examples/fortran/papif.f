! Counts page faults with PAPI's own Fortran calls, in fixed form.
!
!   gfortran papif.f $(pkg-config --cflags --libs papi) -o papif
      program papif
      implicit none
      include 'f77papi.h'
      integer set, code, i
      integer*8 faults(1)
      real numbers(1000000)
      save numbers

      code = PAPI_VER_CURRENT
      call PAPIF_library_init(code)
      call check(code)
      set = PAPI_NULL
      call PAPIF_create_eventset(set, code)
      call check(code)
      call PAPIF_add_named_event(set, 'perf::PAGE-FAULTS', code)
      call check(code)

      call PAPIF_start(set, code)
      call check(code)
      do i = 1, 1000000
        numbers(i) = i
      end do
      call PAPIF_stop(set, faults, code)
      call check(code)

      print *, 'page faults:', faults(1), ' sum:', sum(numbers)
      end

      subroutine check(code)
      integer code
      if (code .lt. 0) then
        call PAPIF_perror('papif')
        stop 1
      end if
      end
