# Strings that only C frames refer to must survive collections, in threads and fibers too.
def churn(seed)
  (1..300).map { |i| (seed * i).to_s * 3 }.each_slice(50).map do |slice|
    GC.start(full_mark: false)
    slice.sort_by(&:reverse).join.sum
  end.sum
end

p 3.times.map { |i| Thread.new { churn(i + 2) } }.map(&:value)
numbers = Enumerator.new { |out| 4.times { |i| out << churn(i + 7) } }
p 4.times.map { numbers.next }
p 100.times.count { |i| (Integer("x#{i}") rescue nil).nil? }
p catch(:found) { [1, 2, 3].each { |n| throw :found, n if n == 2 } }

GC.stress = true
p %w[a b c].map { |letter| letter.upcase.center(5, "-") }
GC.stress = false
Process.wait(fork { exit!(churn(5) % 100) })
p $?.exitstatus
