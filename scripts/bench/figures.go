package main

import (
	"slices"
	"time"
)

// figures are measured values by name.
type figures map[string]float64

func repeat(run func() (figures, error)) (figures, error) { return repeatWithin(*budgetFlag, run) }

// repeatWithin returns the medians of as many runs as -n and the budget allow. One failed run voids them all.
func repeatWithin(budget time.Duration, run func() (figures, error)) (figures, error) {
	samples, began, runs := map[string][]float64{}, time.Now(), 0
	for ; runs == 0 || runs < *repeatsFlag && time.Since(began) < budget; runs++ {
		measured, err := run()
		if err != nil {
			return nil, err
		}
		for name, value := range measured {
			samples[name] = append(samples[name], value)
		}
	}
	medians := figures{"runs": float64(runs)}
	for name, values := range samples {
		medians[name] = median(values)
	}
	return medians, nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
