//! Each operation of the other cones against the equation that defines it, at random points.

use std::sync::Arc;

use approx::assert_relative_eq;
use fastrand::Rng;

use crate::cone::{Basis, Block, Cone, Product};
use crate::linalg::vector::dot;

const CONES: [(Cone, usize); 11] = [
    (Cone::SecondOrder, 2),
    (Cone::SecondOrder, 3),
    (Cone::SecondOrder, 6),
    (Cone::SecondOrder, 9),
    (Cone::RotatedSecondOrder, 3),
    (Cone::RotatedSecondOrder, 4),
    (Cone::RotatedSecondOrder, 9),
    (Cone::Exponential, 3),
    (Cone::DualExponential, 3),
    (Cone::Power(0.3), 3),
    (Cone::DualPower(0.8), 3),
];

fn random(size: usize, rng: &mut Rng) -> Vec<f64> {
    (0..size).map(|_| 2.0 * rng.f64() - 1.0).collect()
}

fn plus(a: &[f64], factor: f64, b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + factor * b).collect()
}

fn inside(cone: Cone, size: usize, rng: &mut Rng) -> Vec<f64> {
    let (mut v, depth) = (random(size, rng), 0.1 + rng.f64());
    let shift = depth - cone.depth(&v).min(0.0);
    v.iter_mut().enumerate().for_each(|(k, entry)| *entry += shift * cone.centre(k));
    assert!(cone.violation(&v).absolute < 0.0, "{cone}: {v:?}");
    v
}

/// One cone, scaled at a pair of points. A long one has its spare row right after its variables.
struct Scaled {
    product: Product,
    basis: Basis,
}

impl Scaled {
    fn at(cone: Cone, s: &[f64], z: &[f64]) -> Self {
        let size = s.len();
        let blocks: Arc<[_]> = [Block { cone, span: 0..size, spare_row: cone.is_long(size).then_some(size) }].into();
        let (mut product, mut basis) = (Product::new(&blocks, size), Basis::new(&blocks, size + 1));
        assert!(product.update_scaling([s, z], &vec![1.0; size + 1], &mut basis));
        Self { product, basis }
    }

    fn target(&mut self, mu: f64, step: [&[f64]; 2], share: f64) -> Vec<f64> {
        self.product.set_corrector_target(mu, step, share);
        self.product.target.clone()
    }
}

fn for_each_pair(mut test: impl FnMut(Cone, &[f64], &[f64], &mut Rng)) {
    let rng = &mut Rng::with_seed(1);
    for (cone, size) in CONES.into_iter().cycle().take(20 * CONES.len()) {
        test(cone, &inside(cone, size, rng), &inside(cone.dual(), size, rng), rng);
    }
}

#[test]
fn the_scaling_maps_s_to_z_and_is_diagonal_in_its_basis() {
    for_each_pair(|cone, s, z, rng| {
        let (Scaled { basis, .. }, size) = (Scaled::at(cone, s, z), s.len());
        let mut coordinates = random(size, rng);
        let spare = basis.weights[size] * dot(&basis.spare[..size], &coordinates);
        coordinates.push(spare);
        let (mut x, mut minus_wx) = (coordinates.clone(), vec![0.0; size]);
        basis.expand(&mut x);
        basis.subtract_weighted(&coordinates, &mut minus_wx);
        assert_relative_eq!(-dot(s, &minus_wx), dot(z, &x[..size]), epsilon = 1e-9);

        basis.project(&mut minus_wx);
        for (j, found) in minus_wx.iter().enumerate() {
            assert_relative_eq!(-found, basis.weights[j] * coordinates[j] + basis.spare[j] * spare, epsilon = 1e-9);
        }
    });
}

#[test]
fn the_central_multipliers_lie_in_the_dual_cone_and_give_the_degree() {
    for_each_pair(|cone, s, z, _| {
        let central = Scaled::at(cone, s, z).target(0.5, [s, z], 0.0);
        assert!(cone.dual().violation(&central).absolute < 0.0, "{cone}");
        let degree = Block { cone, span: 0..s.len(), spare_row: None }.degree();
        assert_relative_eq!(dot(s, &central), 0.5 * degree as f64, epsilon = 1e-12);
    });
}

/// On the central path, where z = −∇F(s), the term is ½F‴[Δs, e] for Δz = F″e.
#[test]
fn the_corrector_is_the_third_derivative_of_the_barrier() {
    const H: f64 = 1e-4;
    for_each_pair(|cone, s, z, rng| {
        let shadow = |s: &[f64]| Scaled::at(cone, s, z).target(1.0, [s, z], 0.0);
        let (ds, e) = (random(s.len(), rng), random(s.len(), rng));
        let difference = |f: &dyn Fn(&[f64]) -> Vec<f64>, at: &[f64], along: &[f64]| {
            let change = plus(&f(&plus(at, H, along)), -1.0, &f(&plus(at, -H, along)));
            Vec::from_iter(change.iter().map(|change| change / (2.0 * H)))
        };
        let hessian_times_e = |at: &[f64]| Vec::from_iter(difference(&shadow, at, &e).iter().map(|entry| -entry));
        let found = Scaled::at(cone, s, &shadow(s)).target(0.0, [&ds, &hessian_times_e(s)], 1.0);
        let error = plus(&found, -0.5, &difference(&hessian_times_e, s, &ds));
        assert!(dot(&error, &error) <= 1e-6 * dot(&found, &found), "{cone}: {found:?} {error:?}");
    });
}

#[test]
fn the_longest_step_ends_just_inside_the_boundary() {
    for_each_pair(|cone, s, z, rng| {
        let [ds, dz] = [s, z].map(|v| plus(&random(v.len(), rng), -20.0 * rng.f64(), v));
        let lengths = Scaled::at(cone, s, z).product.max_step([&ds, &dz], [1.0; 2]);
        for (cone, v, d, length) in [(cone, s, ds, lengths[0]), (cone.dual(), z, dz, lengths[1])] {
            assert!(cone.violation(&plus(v, 0.999_999 * length, &d)).absolute < 0.0, "{cone}");
            assert!(length == 1.0 || cone.violation(&plus(v, 1.005 * length, &d)).absolute > 0.0, "{cone}");
        }
    });
}

#[test]
fn a_centrality_correction_pushes_a_step_that_crosses_the_curved_boundary() {
    for_each_pair(|cone, s, z, rng| {
        let (mut outside, none) = (random(s.len(), rng), vec![0.0; s.len()]);
        cone.move_to_boundary(&mut outside, &vec![1.0; s.len()]);
        let correction = |ds: &[f64]| {
            let Scaled { mut product, .. } = Scaled::at(cone, s, z);
            product.add_centrality_correction([ds, &none], [1.5, 1.0], [1e-9, 1e9]);
            product.target
        };
        assert_eq!(correction(&none), none, "{cone}");
        let is_flat = outside.contains(&0.0);
        assert!(is_flat || dot(s, &correction(&plus(&outside, -1.0, s))) > 0.0, "{cone}");
    });
}

#[test]
fn the_normal_at_the_boundary_lies_on_that_of_the_dual_cone() {
    for_each_pair(|cone, s, _, _| {
        let (mut v, mut normal) = (s.to_vec(), vec![0.0; s.len()]);
        cone.move_to_boundary(&mut v, &vec![1.0; s.len()]);
        assert!(cone.violation(&v).share < 1e-13 && cone.violation(&v).absolute > -1e-12, "{cone}: {v:?}");
        // A flat part of the boundary has many normals.
        if !v.contains(&0.0) {
            cone.normal(&v, &mut normal);
            assert!(dot(&v, &normal).abs() < 1e-12 * dot(&normal, &normal).sqrt(), "{cone}");
            assert!(cone.dual().violation(&normal).share.abs() < 1e-12, "{cone}");
        }
    });
}
