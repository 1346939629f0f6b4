<!-- A hanging tail of five links, which is an example and is fitted to no real robot. Each link
     turns about two hinges, and each hinge has a spring, a damper and a motor. -->
<mujoco model="elastic tail">
  <option timestep="0.0125" integrator="RK4">
    <flag constraint="disable"/>
  </option>
  <default>
    <joint damping="0.03" armature="0.001"/>
    <geom type="capsule" fromto="0 0 0 0 0 -0.1" size="0.01" mass="0.03"/>
    <motor gear="0.2" ctrlrange="-1 1"/>
  </default>
  <worldbody>
    <body name="link0" pos="0 0 1">
      <joint name="roll0" axis="1 0 0" stiffness="1.2"/>
      <joint name="pitch0" axis="0 1 0" stiffness="0.5"/>
      <geom/>
      <body name="link1" pos="0 0 -0.1">
        <joint name="roll1" axis="1 0 0" stiffness="0.3"/>
        <joint name="pitch1" axis="0 1 0" stiffness="0.9"/>
        <geom/>
        <body name="link2" pos="0 0 -0.1">
          <joint name="roll2" axis="1 0 0" stiffness="0.7"/>
          <joint name="pitch2" axis="0 1 0" stiffness="0.15"/>
          <geom/>
          <body name="link3" pos="0 0 -0.1">
            <joint name="roll3" axis="1 0 0" stiffness="0.1"/>
            <joint name="pitch3" axis="0 1 0" stiffness="0.4"/>
            <geom/>
            <body name="link4" pos="0 0 -0.1">
              <joint name="roll4" axis="1 0 0" stiffness="0.25"/>
              <joint name="pitch4" axis="0 1 0" stiffness="0.05"/>
              <geom/>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="roll0"/>
    <motor joint="pitch0"/>
    <motor joint="roll1"/>
    <motor joint="pitch1"/>
    <motor joint="roll2"/>
    <motor joint="pitch2"/>
    <motor joint="roll3"/>
    <motor joint="pitch3"/>
    <motor joint="roll4"/>
    <motor joint="pitch4"/>
  </actuator>
  <!-- A cutoff is the span of a sensor, here a right angle. -->
  <sensor>
    <jointpos name="roll0" joint="roll0" cutoff="1.5708"/>
    <jointpos name="pitch0" joint="pitch0" cutoff="1.5708"/>
    <framezaxis name="direction0" objtype="xbody" objname="link0"/>
    <jointpos name="roll1" joint="roll1" cutoff="1.5708"/>
    <jointpos name="pitch1" joint="pitch1" cutoff="1.5708"/>
    <framezaxis name="direction1" objtype="xbody" objname="link1"/>
    <jointpos name="roll2" joint="roll2" cutoff="1.5708"/>
    <jointpos name="pitch2" joint="pitch2" cutoff="1.5708"/>
    <framezaxis name="direction2" objtype="xbody" objname="link2"/>
    <jointpos name="roll3" joint="roll3" cutoff="1.5708"/>
    <jointpos name="pitch3" joint="pitch3" cutoff="1.5708"/>
    <framezaxis name="direction3" objtype="xbody" objname="link3"/>
    <jointpos name="roll4" joint="roll4" cutoff="1.5708"/>
    <jointpos name="pitch4" joint="pitch4" cutoff="1.5708"/>
    <framezaxis name="direction4" objtype="xbody" objname="link4"/>
  </sensor>
</mujoco>
